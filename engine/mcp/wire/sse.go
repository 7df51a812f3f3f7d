package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// sse is the HTTP+SSE transport of 2024-11-05: one stream from the server,
// whose first event says where to POST.
type sse struct {
	client *http.Client
	post   Endpoint
}

// DialSSE opens an HTTP+SSE connection.
func DialSSE(ctx context.Context, endpoint Endpoint, handle Handler) (*Conn, error) {
	c := newConn(handle)
	t := &sse{client: endpoint.newClient(), post: endpoint}
	c.transport = t
	ready := make(chan struct{})
	c.workers.Go(func() {
		resp, err := endpoint.do(c.ctx, t.client, http.MethodGet, http.Header{"Accept": {eventStreamType}}, nil)
		if err != nil {
			c.fail(err)
			return
		}
		defer resp.Body.Close()
		c.fail(t.read(c, resp.Request.URL, resp.Body, ready))
	})
	select {
	case <-ready:
		return c, nil
	case <-ctx.Done():
		c.fail(context.Cause(ctx))
	case <-c.ctx.Done():
	}
	c.Close()
	return nil, context.Cause(c.ctx)
}

// read waits for the endpoint event, closes ready, and then dispatches messages. It returns why the stream ended.
func (t *sse) read(c *Conn, base *url.URL, body io.Reader, ready chan<- struct{}) error {
	var stream eventStream
	for e, err := range stream.read(body) {
		if err != nil {
			return err
		}
		switch {
		case ready != nil && e.name == "endpoint":
			t.post.URL, err = postURL(base, string(e.data))
			if err != nil {
				return err
			}
			close(ready)
			ready = nil
		case ready == nil && e.isMessage():
			if err := c.receive(e.data, nil); err != nil {
				return err
			}
		}
	}
	if ready != nil {
		return errors.New("the server sent no endpoint event")
	}
	return errors.New("the server closed the event stream")
}

// postURL resolves the endpoint event's URL. It must be on the server's origin, since credentials are sent there.
func postURL(base *url.URL, reference string) (string, error) {
	target, err := base.Parse(reference)
	if err != nil {
		return "", fmt.Errorf("the endpoint event holds no URL: %w", network.WithoutURL(err))
	}
	if !sameOrigin(target, base) {
		return "", fmt.Errorf("refused an endpoint on another origin, %s://%s", target.Scheme, target.Host)
	}
	return target.String(), nil
}

func (t *sse) send(ctx context.Context, m Message) error {
	resp, err := t.post.do(ctx, t.client, http.MethodPost, nil, m.Append(nil))
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (t *sse) close() { t.client.CloseIdleConnections() }
