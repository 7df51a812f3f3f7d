package monitor

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/internal/ecosystem"
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func peek(r *http.Request) string {
	if r.Body == nil {
		return ""
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

// answering has the field's servers add headers to every answer.
func (f *field) answering(header http.Header) transport {
	return func(r *http.Request) (*http.Response, error) {
		resp, err := f.RoundTrip(r)
		for name := range header {
			resp.Header.Set(name, header.Get(name))
		}
		return resp, err
	}
}

func TestASessionIsEndedThoughItsStreamIsSilent(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	f.Set("/s0", ecosystem.Server{Legacy: true})
	var ended atomic.Int32
	f.opts.transport = transport(func(r *http.Request) (*http.Response, error) {
		switch r.Method {
		case http.MethodGet:
			<-r.Context().Done()
			return nil, r.Context().Err()
		case http.MethodDelete:
			ended.Add(1)
		}
		return f.answering(http.Header{"Mcp-Session-Id": {"1"}})(r)
	})
	f.opts.Gap = 2 * time.Second
	synctest.Test(t, func(t *testing.T) {
		want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{New: 1})
		want(t, "the sessions that were ended", ended.Load(), 1)
	})
}

func TestAServerThatAsksBeforeItAnswers(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	f.Set("/s0", ecosystem.Server{Legacy: true})
	synctest.Test(t, func(t *testing.T) {
		replied := make(chan struct{})
		f.opts.transport = transport(func(r *http.Request) (*http.Response, error) {
			body := peek(r)
			if strings.Contains(body, `"id":"asked"`) {
				close(replied)
				return httptest.NewRecorder().Result(), nil
			}
			resp, err := f.RoundTrip(r)
			if !strings.Contains(body, "tools/list") {
				return resp, err
			}
			answer, _ := io.ReadAll(resp.Body)
			events, w := io.Pipe()
			go func() {
				defer w.Close()
				_, _ = io.WriteString(w, `data: {"jsonrpc":"2.0","id":"asked","method":"roots/list"}`+"\n\n")
				select {
				case <-replied:
					_, _ = io.WriteString(w, "data: "+string(answer)+"\n\n")
				case <-r.Context().Done():
				}
			}()
			resp.Header.Set("Content-Type", "text/event-stream")
			resp.Body = events
			return resp, err
		})
		want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{New: 1})
	})
}

func TestRetryAfterOnEveryAnswer(t *testing.T) {
	f := newField(t)
	f.list(t, 1, 1)
	synctest.Test(t, func(t *testing.T) {
		f.Gap, f.opts.transport = 3*time.Second, f.answering(http.Header{"Retry-After": {"3"}})
		want(t, "the outcomes with short pauses", f.sweep(t).Outcomes, map[Outcome]int{New: 1})
		f.opts.transport = f.answering(http.Header{
			"Retry-After": {"Fri, 31 Dec 9999 23:59:59 GMT"}, "Date": {"Thu, 01 Jan 1970 00:00:00 GMT"},
		})
		want(t, "the outcomes with one that ends after the year 9999", f.sweep(t).Outcomes, map[Outcome]int{Deferred: 1})
	})
}
