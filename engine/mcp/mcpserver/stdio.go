package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// ServeStdio serves one client until it has closed in and been answered, or ctx ends.
func ServeStdio(ctx context.Context, in io.Reader, out io.Writer, open OpenSession) {
	s := &stream{peer: newPeer(ctx, "", open), lines: wire.NewLineReader(in), out: out}
	defer s.peer.close()
	go func() {
		for {
			m, err := s.peer.unasked.Take(s.peer.ctx)
			if err != nil {
				return
			}
			s.write(m)
		}
	}()
	s.readers.Go(s.read)
	go func() {
		s.readers.Wait()
		s.peer.end()
	}()
	select {
	case <-s.peer.leaving:
		const lastAnswers = 5 * time.Second
		defer time.AfterFunc(lastAnswers, s.peer.end).Stop()
	case <-s.peer.ctx.Done():
	}
	<-s.peer.ctx.Done()
}

type stream struct {
	peer    *Peer
	lines   *wire.LineReader
	readers sync.WaitGroup // and the requests that are open

	mu     sync.Mutex
	out    io.Writer
	buffer []byte
	wide   bool
}

// read serves each request itself, and leaves the reading to a successor once
// one has to wait. So a call is on its way with no change of goroutine, and in its turn.
func (s *stream) read() {
	reading := true
	release := func() {
		if reading {
			reading = false
			s.readers.Go(s.read)
		}
	}
	for reading {
		line, err := s.lines.Next()
		if err != nil && !errors.Is(err, wire.ErrTooLarge) {
			close(s.peer.leaving)
			return
		}
		if err == nil && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		switch m, refused := read(line, err); {
		case refused:
			s.write(m)
		case m.IsRequest():
			s.serve(m, release)
		default:
			s.peer.take(m)
		}
	}
}

func (s *stream) serve(m wire.Message, release func()) {
	r, refusal := newRequest(m, false)
	if refusal != nil {
		s.write(wire.Message{ID: m.ID, Error: refusal})
		return
	}
	s.peer.open.Add(1)
	end, refusal := s.peer.admit(r)
	if refusal != nil {
		defer s.peer.open.Add(-1)
		s.write(wire.Message{ID: m.ID, Error: refusal})
		return
	}
	s.readers.Add(1)
	r.Send, r.Release, r.Answer = s.write, release, func(result wire.Object, err *wire.Error) {
		defer s.readers.Done()
		defer s.peer.open.Add(-1)
		if wanted := end(); wanted {
			s.write(wire.Message{ID: r.ID, Result: result, Error: err})
		}
	}
	if result, err := s.peer.session.Serve(r); err != Later {
		r.Answer(result, err)
	}
}

func (s *stream) write(m wire.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := append(m.Append(s.buffer[:0]), '\n')
	const worthKeeping = 2 << 20
	if cap(line) <= worthKeeping {
		s.buffer = line
	}
	if pipe, ok := s.out.(io.Closer); ok && len(line) > wire.PipeSize && !s.wide {
		wire.GrowPipe(pipe)
		s.wide = true
	}
	_, err := s.out.Write(line)
	if err != nil {
		s.peer.end()
	}
	return err == nil
}
