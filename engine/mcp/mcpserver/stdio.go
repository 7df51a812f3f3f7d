package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// drainTimeout is how long open requests may go on after the client has closed its input.
const drainTimeout = 5 * time.Second

// ServeStdio serves one client until it has closed in and been answered, or ctx ends.
//
// A read of in or a write to out cannot be interrupted, so ServeStdio does not wait for a
// goroutine that is blocked in one. That goroutine ends when the caller closes the stream.
func ServeStdio(ctx context.Context, in io.Reader, out io.Writer, open OpenSession) {
	peer := newPeer(ctx, "", open)
	defer peer.close()
	s := &stream{peer: peer, lines: wire.NewLineReader(in), out: out}
	go s.writeOutbox()
	s.unfinished.Add(1) // for the input
	go s.read()

	select {
	case <-peer.input.Done():
	case <-peer.ctx.Done():
		return
	}
	go func() {
		s.unfinished.Wait()
		peer.cancel()
	}()
	select {
	case <-peer.ctx.Done():
	case <-time.After(drainTimeout):
	}
}

// stream is the connection to a client on stdio.
type stream struct {
	peer       *Peer
	lines      *wire.LineReader // belongs to the one goroutine that is reading
	unfinished sync.WaitGroup   // the input until it ends, and each request until it is answered

	mu      sync.Mutex // guards the rest, and keeps lines whole
	out     io.Writer
	buffer  []byte
	widened bool
}

// read handles the client's messages until the input ends, or another goroutine takes over.
func (s *stream) read() {
	for {
		line, err := s.lines.Next()
		if err != nil && !errors.Is(err, wire.ErrTooLarge) {
			s.peer.closeInput()
			s.unfinished.Done()
			return
		}
		if err == nil && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		m, rejected := decode(line, err)
		switch {
		case rejected:
			s.write(m)
		case !m.IsRequest():
			s.peer.receive(m)
		default:
			stillReader := s.serve(m)
			if !stillReader {
				return
			}
		}
	}
}

// serve serves a request on the reading goroutine.
func (s *stream) serve(m wire.Message) (stillReader bool) {
	r, err := newRequest(m, false)
	if err != nil {
		s.write(wire.Message{ID: m.ID, Error: err})
		return true
	}
	s.peer.active.Add(1)
	ctx, unregister, err := s.peer.register(r.ID)
	if err != nil {
		s.write(wire.Message{ID: m.ID, Error: err})
		s.peer.active.Add(-1)
		return true
	}
	s.unfinished.Add(1)
	reader := newReaderContext(ctx, s.read)
	r.ctx = reader
	r.send = s.write
	r.stdio = &stdioRequest{stream: s, id: r.ID, ctx: ctx, unregister: unregister}

	result, err := s.peer.session.Serve(r)
	stillReader = reader.resumeReading()
	if !r.stdio.postponed {
		r.stdio.answer(result, err)
	}
	return stillReader
}

// stdioRequest is what it takes to answer a request on stdio, which may be after Serve has returned.
type stdioRequest struct {
	stream     *stream
	id         jsontext.Value
	ctx        context.Context // the request's, without the readerContext around it
	unregister func() (cancelled bool)
	postponed  bool // Await will answer, so what Serve returns is ignored
}

// answer ends the request. A request that the client has cancelled gets no response.
func (r *stdioRequest) answer(result wire.Object, err *wire.Error) {
	cancelled := r.unregister()
	if !cancelled {
		r.stream.write(wire.Message{ID: r.id, Result: result, Error: err})
	}
	r.stream.peer.active.Add(-1)
	r.stream.unfinished.Done()
}

// writeOutbox writes the messages that belong to no request, until the peer ends.
func (s *stream) writeOutbox() {
	for {
		m, err := s.peer.outbox.Take(s.peer.ctx)
		if err != nil {
			return
		}
		s.write(m)
	}
}

// write sends a message and reports whether it could. A failure ends the peer.
func (s *stream) write(m wire.Message) bool {
	const maxKeptBuffer = 2 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	line := append(m.Append(s.buffer[:0]), '\n')
	if cap(line) <= maxKeptBuffer {
		s.buffer = line
	}
	if pipe, ok := s.out.(io.Closer); ok && len(line) > wire.PipeSize && !s.widened {
		wire.GrowPipe(pipe)
		s.widened = true
	}
	_, err := s.out.Write(line)
	if err != nil {
		s.peer.cancel()
	}
	return err == nil
}
