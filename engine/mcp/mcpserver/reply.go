package mcpserver

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// reply is an HTTP response: one JSON body, or an event stream once anything precedes the answer.
type reply struct {
	http.ResponseWriter
	mayStream bool
	modern    bool // errors have their own statuses

	mu                sync.Mutex
	streaming, closed bool
}

func newReply(w http.ResponseWriter, r *http.Request) *reply {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	return &reply{ResponseWriter: w, mayStream: accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*")}
}

func (w *reply) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
}

// write gives up on a client that has stopped reading.
func (w *reply) write(data []byte) bool {
	const patience = time.Minute
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(patience)) // HTTP/1 supports it
	defer control.SetWriteDeadline(time.Time{})            //nolint:errcheck // as above
	_, err := w.Write(data)
	return err == nil && (!w.streaming || control.Flush() == nil)
}

func (w *reply) event(data []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || !w.mayStream {
		return false
	}
	if !w.streaming {
		w.streaming = true
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
	}
	return w.write(data)
}

func (w *reply) send(m wire.Message) bool {
	return w.event(append(m.Append([]byte("event: message\ndata: ")), "\n\n"...))
}

func (w *reply) finish(status int, m wire.Message) {
	w.mu.Lock()
	if w.streaming {
		w.mu.Unlock()
		w.send(m)
		return
	}
	defer w.mu.Unlock()
	w.closed = true
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.write(m.Append(nil))
}

func (w *reply) answer(response wire.Message, wanted bool) {
	if !wanted {
		w.event([]byte(": cancelled\n\n"))
		return
	}
	status := http.StatusOK
	if w.modern && response.Error != nil {
		switch response.Error.Code {
		case wire.MethodNotFound:
			status = http.StatusNotFound
		case wire.HeaderMismatch, wire.CapabilityNeeded, wire.UnsupportedVersion:
			status = http.StatusBadRequest
		}
	}
	w.finish(status, response)
}

// follow streams what a peer is sent unasked. A new stream replaces the last,
// whose client may have gone without a word.
func (w *reply) follow(ctx context.Context, p *Peer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	p.mu.Lock()
	if p.unfollow != nil {
		p.unfollow()
	}
	p.unfollow = cancel
	p.mu.Unlock()
	p.following.Lock()
	defer p.following.Unlock()
	for open := w.event([]byte(": open\n\n")); open; {
		m, err := p.unasked.Take(ctx)
		open = err == nil && w.send(m)
	}
}
