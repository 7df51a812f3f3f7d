package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// hung is when a wait has failed. No passing test waits for it.
const hung = time.Minute

// message is one JSON-RPC message as it was sent.
type message struct {
	raw        string
	id, method string      // id is raw JSON
	header     http.Header // of the HTTP request or response that carried it
	status     int
}

func parse(raw string) message {
	var top struct {
		ID     json.RawMessage
		Method string
	}
	short := raw
	if len(raw) > 1<<20 { // it is padding in a string, and slow to read
		short = raw[:1<<10] + raw[len(raw)-1<<10:]
	}
	_ = json.Unmarshal([]byte(short), &top) // what is not JSON has neither
	return message{raw: raw, id: string(top.ID), method: top.Method}
}

func (m message) String() string { return fmt.Sprintf("%.700s", m.raw) }

// get returns the bytes at a path of names and indexes, or "".
func (m message) get(path ...string) string {
	value := json.RawMessage(m.raw)
	for _, step := range path {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else if json.Unmarshal(value, &members) == nil {
			value = members[step]
		} else {
			return ""
		}
	}
	return string(value)
}

// text returns the string at a path.
func (m message) text(path ...string) (text string) {
	_ = json.Unmarshal([]byte(m.get(path...)), &text) // any other value is no text
	return text
}

// each joins with spaces one member of every item of a list in a result.
func (m message) each(list, member string) string {
	var texts []string
	for i := 0; m.get("result", list, strconv.Itoa(i)) != ""; i++ {
		texts = append(texts, m.text("result", list, strconv.Itoa(i), member))
	}
	return strings.Join(texts, " ")
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// object joins members, skipping empty ones.
func object(members ...string) string {
	var kept []string
	for _, member := range members {
		if member != "" {
			kept = append(kept, member)
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// tool returns a definition with any further members.
func tool(name, description string, members ...string) string {
	required := []string{
		`"name":` + quote(name), `"description":` + quote(description), `"inputSchema":{"type":"object"}`,
	}
	return object(append(required, members...)...)
}

// content returns the member of a tool's result that holds a text.
func content(text string) string { return `"content":[{"type":"text","text":` + quote(text) + `}]` }

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

type filter func(message) bool

func method(name string) filter { return func(m message) bool { return m.method == name } }
func holding(text string) filter {
	return func(m message) bool { return strings.Contains(m.raw, text) }
}
func answering(id string) filter { return func(m message) bool { return m.method == "" && m.id == id } }

// inbox is all that one party has received.
type inbox struct {
	t     *testing.T
	whose string

	mu       sync.Mutex
	messages []message
	taken    map[int]bool
	grown    chan struct{}
}

func newInbox(t *testing.T, whose string) *inbox {
	return &inbox{t: t, whose: whose, taken: map[int]bool{}, grown: make(chan struct{})}
}

func (in *inbox) add(m message) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, m)
	close(in.grown)
	in.grown = make(chan struct{})
}

// await returns the first message that fits and that it has not returned before.
func (in *inbox) await(fits filter) message {
	in.t.Helper()
	m, ok := in.take(fits, time.After(hung), nil)
	if !ok {
		in.t.Fatalf("gave up waiting for a message in %s", in)
	}
	return m
}

func (in *inbox) take(fits filter, timeout <-chan time.Time, done <-chan struct{}) (message, bool) {
	for i := 0; ; {
		in.mu.Lock()
		for ; i < len(in.messages); i++ {
			if m := in.messages[i]; !in.taken[i] && fits(m) {
				in.taken[i] = true
				in.mu.Unlock()
				return m, true
			}
		}
		grown := in.grown
		in.mu.Unlock()
		select {
		case <-grown:
		case <-timeout:
			return message{}, false
		case <-done:
			return message{}, false
		}
	}
}

// count says how many messages so far fit, awaited or not.
func (in *inbox) count(fits filter) (n int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, m := range in.messages {
		if fits(m) {
			n++
		}
	}
	return n
}

func (in *inbox) String() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	lines := []string{in.whose + ":"}
	for _, m := range in.messages[max(0, len(in.messages)-20):] {
		lines = append(lines, m.String())
	}
	return strings.Join(lines, "\n")
}
