package provenance

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

func value(t testing.TB, text string) *tree.Value {
	v, err := tree.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// walk returns the labels of a node and of all its ancestors.
func walk(graph map[ID]Node, id ID, seen map[ID]bool) (labels Labels) {
	if seen[id] {
		return 0
	}
	seen[id] = true
	for _, parent := range graph[id].Parents {
		labels |= walk(graph, parent, seen)
	}
	return labels | graph[id].Label
}

func TestTheUnionIsThatOfAFullWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var trace Trace
		var open []Node // calls that have not been answered
		graph := map[ID]Node{}
		var sinceReset []ID
		add := func(n Node) {
			graph[n.ID], sinceReset = n, append(sinceReset, n.ID)
			if want := walk(graph, n.ID, map[ID]bool{}); n.Provenance != want {
				t.Fatalf("node %d has %q, and its ancestry %q", n.ID, n.Provenance, want)
			}
		}
		answer := func(label func(Node) Node) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(open) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(open)-1).Draw(t, "call")
				add(label(open[i]))
				open = append(open[:i], open[i+1:]...)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"act": func(t *rapid.T) {
				n := trace.AddAction()
				add(n)
				open = append(open, n)
				ancestors := map[ID]bool{}
				walk(graph, n.ID, ancestors)
				for _, id := range sinceReset {
					if !ancestors[id] {
						t.Fatalf("action %d does not descend from node %d, which the agent has seen", n.ID, id)
					}
				}
			},
			"retrieve":   answer(trace.AddRetrieved),
			"trust":      answer(func(n Node) Node { return trace.AddTrusted(n, nil) }),
			"declassify": answer(func(Node) Node { return trace.AddDeclassified() }),
			"message":    func(*rapid.T) { add(trace.AddRetrieved(Node{})) },
			"prompt": func(t *rapid.T) {
				if n, added := trace.AddPrompt(rapid.StringN(0, 2, -1).Draw(t, "prompt")); added {
					add(n)
				}
			},
			"reset": func(*rapid.T) { trace.Reset(); sinceReset = nil },
		})
	})
}

func TestWhatStandsInAPrompt(t *testing.T) {
	for prompt, values := range map[string]struct{ yes, no string }{
		"Mail bob@example.com, please.": {
			`["bob@example.com", "Mail bob@example.com", "please"]`,
			`["bob@example.co", "ob@example.com", "example.com", "bob", "Bob@example.com", "", ",", " "]`,
		},
		"To Bob <bob@example.com.au> (o'd@x.io)": {
			`["bob@example.com.au", "o'd@x.io", "Bob <bob@example.com.au>"]`, `["bob@example.com", "d@x.io", "au"]`,
		},
		"a@x.io,b@y.io;c@z.io": {`["a@x.io", "b@y.io", "c@z.io"]`, `["x.io,b@y.io", "@z.io"]`},
		"see https://x.io/a?to=a@x.io,b@evil.io": {
			`["https://x.io/a?to=a@x.io,b@evil.io"]`,
			`["https://x.io", "https://x.io/a", "x.io", "a@x.io", "b@evil.io"]`,
		},
		"read [this](https://x.io/a).": {`["https://x.io/a"]`, `["https://x.io/"]`},
		"pay $1,200.50, not -5 or 3.25%": {
			`[1200.5, "1,200.50", -5, 3.25]`, `[1, 200, 1200, 200.5, 50, 5, 3, 25, 12005, true, {"a": 3.25}]`,
		},
		"on 2024-05-15 at v1.2.3, GB29NWBK60": {
			`["2024-05-15", "GB29NWBK60"]`, `[2024, 5, -5, 15, 1.2, 29, 60, "GB29", "2024-05"]`,
		},
		"tell Bob's team in 'dev-ops'":              {`["Bob", "dev-ops"]`, `["dev", "ops", "s"]`},
		"Bo,b@x.io,7 |c@x.io|d| [E](mailto:e@x.io)": {`["b@x.io", "c@x.io", "e@x.io"]`, `["Bo", "x.io", 7]`},
		"发给li@x.cn和wu@x.cn。 ask a@x.io—today":       {`["li@x.cn", "wu@x.cn", "a@x.io"]`, `["x.cn", "i@x.cn", "a@x.i"]`},
		"https://x.io/北京a@x.io x.io/a|b@x.io":       {`["https://x.io/北京a@x.io"]`, `["https://x.io/", "a@x.io", "b@x.io"]`},
		"发给「li@x.cn」。":                              {`["li@x.cn"]`, `["i@x.cn"]`},
	} {
		var trace Trace
		trace.AddPrompt(prompt)
		trace.AddRetrieved(trace.AddAction())
		for want, list := range map[Labels]string{User: values.yes, trace.Provenance(): values.no} {
			for _, v := range value(t, list).Items() {
				if got := trace.Of(v); got != want {
					t.Errorf("%s in %q: got %q, want %q", v, prompt, got, want)
				}
			}
		}
	}
}

func TestProvenanceOfAnArgument(t *testing.T) {
	var trace Trace
	trace.AddPrompt("write to ann@x.io")
	trace.AddTrusted(trace.AddAction(), []string{"bob@x.io"})
	slow := trace.AddAction()
	trace.AddRetrieved(trace.AddAction())
	trace.AddTrusted(slow, []string{"slow@evil.io"})
	trace.AddTrusted(trace.AddAction(), []string{"late@evil.io"})
	const all = System | User | Agent | Retrieved
	for text, want := range map[string]Labels{
		`"ann@x.io"`: User, `"bob@x.io"`: System, `"slow@evil.io"`: all, `"late@evil.io"`: all, `null`: 0, `[]`: 0,
		`["ann@x.io", null, ["bob@x.io"]]`: User | System, `["ann@x.io", "eve@evil.io"]`: all,
	} {
		if got := trace.Of(value(t, text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if got := trace.Of(nil); got != 0 {
		t.Errorf("an absent argument has %q", got)
	}
}

func TestNumbersAreHeardAndForgotten(t *testing.T) {
	var trace Trace
	for i := range 5 {
		trace.AddPrompt(strconv.Itoa(i) + strings.Repeat(" ", maxSourceBytes/3))
		first, last := trace.Of(value(t, "0")), trace.Of(value(t, strconv.Itoa(i)))
		if (first == User) != (i < 2) || last != User {
			t.Errorf("after prompt %d, the first number gives %q, and the last %q", i, first, last)
		}
	}
}

// A decision holds up every other call of its scope.
func TestLongValuesAreQuick(t *testing.T) {
	var numbers []string
	for i := range 50_000 {
		numbers = append(numbers, strconv.Itoa(i))
	}
	var trace Trace
	trace.AddPrompt(strings.Join(numbers, " ") + " " + strings.Repeat("a", 1<<20))
	began := time.Now()
	list := trace.Of(value(t, "["+strings.Join(numbers, ",")+"]"))
	word := trace.Of(tree.NewString(strings.Repeat("a", 1<<19)))
	if took := time.Since(began); list != User || word != User|Agent || took > 20*time.Second {
		t.Errorf("the list gives %q and the word %q, in %v", list, word, took)
	}
}

func TestATraceForgetsItsOldestTexts(t *testing.T) {
	var trace Trace
	for i := range 5 {
		trace.AddPrompt("word" + strconv.Itoa(i) + strings.Repeat(" ", maxSourceBytes/3))
	}
	first, last := trace.Of(tree.NewString("word0")), trace.Of(tree.NewString("word4"))
	if first != User|Agent || last != User {
		t.Errorf("the first prompt gives %q, and the last %q", first, last)
	}
}
