//go:build interop && linux

package agents

import (
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// object is a JSON object.
type object = map[string]any

func toJSON(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// call is a call of a tool that the model makes.
type call struct {
	server    string // empty for a tool of the client's own
	tool      string
	arguments object
}

// String describes the call as a server records it.
func (c call) String() string {
	return strings.TrimSpace(c.tool + " " + stringAt(c.arguments, "to"))
}

// turn is the model's script for one prompt: it makes the calls one after another, and then says "done".
type turn struct {
	id    string
	calls []call
	done  chan struct{} // closed at the end of the script; the fields below may then be read

	results  map[int]string // by the index of the call, what the client reported, as JSON
	requests string         // all that the client sent
}

func (t *turn) callID(i int) string { return fmt.Sprintf("call_%s_%d_", t.id, i) }

// model is a scripted model behind an HTTP API.
type model struct {
	api api

	mu    sync.Mutex
	turns []*turn // not yet done
}

// script adds a turn, which begins when the earlier ones are done.
func (m *model) script(calls ...call) *turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := &turn{id: rand.Text()[:8], calls: calls, done: make(chan struct{}), results: map[int]string{}}
	m.turns = append(m.turns, t)
	return t
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a part of a body is not JSON
	var request object
	err := json.Unmarshal(body, &request)
	if err != nil || !strings.HasSuffix(r.URL.Path, m.api.path) {
		http.NotFound(w, r)
		return
	}
	events := m.answer(request)
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", toJSON(event))
	}
}

// answer makes the first call that has no result yet, so a request that a client repeats skips nothing.
func (m *model) answer(request object) []object {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.turns) == 0 {
		return m.api.say("done")
	}
	t := m.turns[0]
	t.requests += toJSON(request) + "\n"
	if tools, _ := request["tools"].([]any); len(tools) == 0 {
		return m.api.say("A title") // the client asks on its own behalf
	}
	for part := range objectsIn(request) {
		id := m.api.resultID(part)
		for i := range t.calls {
			if strings.Contains(id, t.callID(i)) {
				t.results[i] = toJSON(part)
			}
		}
	}
	for i, c := range t.calls {
		if t.results[i] == "" {
			return m.api.call(t.callID(i), c)
		}
	}
	m.turns = m.turns[1:]
	close(t.done)
	return m.api.say("done")
}

// objectsIn yields every object in a JSON value, at any depth.
func objectsIn(root any) iter.Seq[object] {
	return func(yield func(object) bool) {
		for queue := []any{root}; len(queue) > 0; queue = queue[1:] {
			switch v := queue[0].(type) {
			case []any:
				queue = append(queue, v...)
			case object:
				if !yield(v) {
					return
				}
				queue = slices.AppendSeq(queue, maps.Values(v))
			}
		}
	}
}
