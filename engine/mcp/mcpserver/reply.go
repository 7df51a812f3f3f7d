package mcpserver

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// reply is an HTTP response: one JSON body, or an event stream once any message precedes the answer.
type reply struct {
	w         http.ResponseWriter
	mayStream bool // the client accepts an event stream
	modern    bool // errors have their own statuses

	mu        sync.Mutex // guards w too
	streaming bool
	closed    bool
}

func newReply(w http.ResponseWriter, r *http.Request) *reply {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	accept := strings.Join(r.Header.Values("Accept"), ",")
	mayStream := accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")
	return &reply{w: w, mayStream: mayStream}
}

// close drops all later events, since the ResponseWriter is invalid once its handler has returned.
func (out *reply) close() {
	out.mu.Lock()
	defer out.mu.Unlock()
	out.closed = true
}

// write reports whether it could write data. It gives up on a client that has stopped reading.
// The caller holds out.mu.
func (out *reply) write(data []byte) bool {
	const timeout = time.Minute
	control := http.NewResponseController(out.w)
	_ = control.SetWriteDeadline(time.Now().Add(timeout)) // HTTP/1 supports it
	defer control.SetWriteDeadline(time.Time{})           //nolint:errcheck // as above
	_, err := out.w.Write(data)
	if err == nil && out.streaming {
		err = control.Flush()
	}
	return err == nil
}

// writeEvent makes the reply an event stream, and reports whether it could add data to that.
func (out *reply) writeEvent(data []byte) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.closed || !out.mayStream {
		return false
	}
	if !out.streaming {
		out.streaming = true
		out.w.Header().Set("Content-Type", "text/event-stream")
		out.w.Header().Set("X-Accel-Buffering", "no")
	}
	return out.write(data)
}

// send writes a message as an event, and reports whether it could.
func (out *reply) send(m wire.Message) bool {
	return out.writeEvent(append(m.Append([]byte("event: message\ndata: ")), "\n\n"...))
}

// finish writes the last message. The status is lost if a stream has begun.
func (out *reply) finish(status int, m wire.Message) {
	out.mu.Lock()
	if out.streaming {
		out.mu.Unlock()
		out.send(m)
		return
	}
	defer out.mu.Unlock()
	out.closed = true
	out.w.Header().Set("Content-Type", "application/json")
	out.w.WriteHeader(status)
	out.write(m.Append(nil))
}

// reject finishes the reply to an HTTP request that is invalid as a whole.
func (out *reply) reject(status int, format string, args ...any) {
	out.finish(status, errorResponse(nil, wire.InvalidRequest, format, args...))
}

// answer finishes the reply with a session's response, unless the client has cancelled the request.
func (out *reply) answer(response wire.Message, cancelled bool) {
	if cancelled {
		out.writeEvent([]byte(": cancelled\n\n"))
		return
	}
	status := http.StatusOK
	if out.modern && response.Error != nil {
		switch response.Error.Code {
		case wire.MethodNotFound:
			status = http.StatusNotFound
		case wire.HeaderMismatch, wire.CapabilityNeeded, wire.UnsupportedVersion:
			status = http.StatusBadRequest
		}
	}
	out.finish(status, response)
}

// streamOutbox streams the messages for a peer that belong to no request. A new stream
// replaces the last one, whose client may have gone without closing it.
func (out *reply) streamOutbox(ctx context.Context, p *Peer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(p.ctx, cancel)
	defer stop()

	p.mu.Lock()
	if p.stopStream != nil {
		p.stopStream()
	}
	p.stopStream = cancel
	p.mu.Unlock()

	p.streamMu.Lock()
	defer p.streamMu.Unlock()
	open := out.writeEvent([]byte(": open\n\n"))
	for open {
		m, err := p.outbox.Take(ctx)
		if err != nil {
			return
		}
		open = out.send(m)
	}
}
