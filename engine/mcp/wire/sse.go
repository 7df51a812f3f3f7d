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
		if err == nil {
			defer resp.Body.Close()
			err = t.read(c, resp.Request.URL, resp.Body, ready)
		}
		c.fail(err)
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

func (t *sse) read(c *Conn, base *url.URL, body io.Reader, ready chan<- struct{}) error {
	var stream eventStream
	for e, err := range stream.read(body) {
		switch {
		case err != nil:
		case ready != nil && e.name == "endpoint":
			if t.post.URL, err = postURL(base, string(e.data)); err == nil {
				close(ready)
				ready = nil
			}
		case ready == nil && e.isMessage():
			err = c.receive(e.data, nil)
		}
		if err != nil {
			return err
		}
	}
	if ready != nil {
		return errors.New("the server sent no endpoint event")
	}
	return errors.New("the server closed the event stream")
}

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
