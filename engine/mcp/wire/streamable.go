package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/sentinel/sentinel/engine/internal/delay"
)

// ErrNoResponse reports an HTTP success that did not answer its request.
var ErrNoResponse = errors.New("the HTTP response held no answer to the request")

// streamable is Streamable HTTP: one POST a message, in either era.
type streamable struct {
	conn     *Conn
	endpoint Endpoint
	client   *http.Client
	session  string // guarded by conn.mu
}

// Dial returns a Streamable HTTP connection. Nothing is sent until the first message.
func Dial(endpoint Endpoint, handle Handler) *Conn {
	c := newConn(handle)
	c.transport = &streamable{conn: c, endpoint: endpoint, client: endpoint.newClient()}
	return c
}

// header returns the headers of the HTTP request that carries m.
func (t *streamable) header(accept string, m Message) http.Header {
	t.conn.mu.Lock()
	defer t.conn.mu.Unlock()
	h := http.Header{"Accept": {accept}}
	if t.session != "" {
		h.Set("Mcp-Session-Id", t.session)
	}
	if t.conn.version != "" {
		h.Set("Mcp-Protocol-Version", t.conn.version)
	}
	if t.conn.version == ModernVersion && m.Method != "" {
		h.Set("Mcp-Method", m.Method)
		maps.Copy(h, NameHeaders(m.Method).Header(m.Params))
		maps.Copy(h, m.Header)
	}
	return h
}

// send posts m. If m is a request, send returns only once it has been answered.
func (t *streamable) send(ctx context.Context, m Message) error {
	header := t.header("application/json, "+eventStreamType, m)
	resp, err := t.endpoint.do(ctx, t.client, http.MethodPost, header, m.Append(nil))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch m.Method {
	case "initialize":
		t.conn.mu.Lock()
		t.session = resp.Header.Get("Mcp-Session-Id")
		t.conn.mu.Unlock()
	case "notifications/initialized":
		t.conn.workers.Go(t.listen)
	}
	if !m.IsRequest() {
		return nil
	}
	switch mediaType(resp) {
	case eventStreamType:
		return t.readResponseStream(ctx, resp.Body, m)
	case "text/html":
		return fmt.Errorf("%w: it is a web page", ErrNoResponse)
	}
	data, err := ReadBody(resp.Body)
	switch {
	case err != nil:
		return err
	case len(data) == 0:
		return ErrNoResponse
	}
	if err := t.conn.receive(data, nil); err != nil {
		return err
	}
	if t.conn.awaiting(m.ID) != nil {
		return ErrNoResponse
	}
	return nil
}

// readResponseStream reads a request's event stream up to the response. A legacy server may close the stream
// early, and the client must then resume it from the last event.
func (t *streamable) readResponseStream(ctx context.Context, body io.ReadCloser, request Message) error {
	stream := eventStream{retry: time.Second}
	for {
		p := t.conn.awaiting(request.ID)
		if p == nil {
			return body.Close()
		}
		err := t.conn.receiveEvents(&stream, body, p)
		body.Close()
		if err != nil || t.conn.awaiting(request.ID) == nil {
			return err
		}
		header := t.header(eventStreamType, Message{})
		if stream.lastID == "" || header.Get("Mcp-Protocol-Version") == ModernVersion {
			return ErrNoResponse
		}
		const minRetry = 50 * time.Millisecond
		if !delay.Sleep(ctx, max(stream.retry, minRetry)) {
			return context.Cause(ctx)
		}
		header.Set("Last-Event-ID", stream.lastID)
		resp, err := t.endpoint.do(ctx, t.client, http.MethodGet, header, nil)
		if err != nil {
			return err
		}
		body = resp.Body
		if mediaType(resp) != eventStreamType {
			body.Close()
			return ErrNoResponse
		}
	}
}

// listen reads the optional stream on which a legacy server sends its own messages.
// It reopens the stream whenever that closes or fails, until the server says that it offers none.
func (t *streamable) listen() {
	const minPause, maxPause = time.Second, time.Minute
	c := t.conn
	var stream eventStream
	var pause time.Duration
	for delay.Sleep(c.ctx, pause) {
		header := t.header(eventStreamType, Message{})
		if stream.lastID != "" {
			header.Set("Last-Event-ID", stream.lastID)
		}
		resp, err := t.endpoint.do(c.ctx, t.client, http.MethodGet, header, nil)
		if status, ok := errors.AsType[*StatusError](err); ok && status.isPermanent() {
			return
		}
		if err != nil {
			pause = min(max(2*pause, minPause), maxPause)
			continue
		}
		err = c.receiveEvents(&stream, resp.Body, nil)
		resp.Body.Close()
		if err != nil {
			c.fail(err)
		}
		if mediaType(resp) != eventStreamType {
			return
		}
		pause = max(stream.retry, minPause)
	}
}

// receiveEvents dispatches a stream's messages until the stream ends, or the request that it belongs to has ended.
func (c *Conn) receiveEvents(stream *eventStream, body io.Reader, during *Pending) error {
	for e, err := range stream.read(body) {
		if err != nil {
			return err
		}
		if e.isMessage() {
			if err := c.receive(e.data, during); err != nil {
				return err
			}
		}
		if during != nil && c.awaiting(during.ID()) == nil {
			return nil
		}
	}
	return nil
}

// close ends the legacy session, if there is one.
func (t *streamable) close() {
	defer t.client.CloseIdleConnections()
	header := t.header("application/json", Message{})
	if header.Get("Mcp-Session-Id") == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if resp, err := t.endpoint.do(ctx, t.client, http.MethodDelete, header, nil); err == nil {
		resp.Body.Close()
	}
}
