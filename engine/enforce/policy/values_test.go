package policy

import (
	"fmt"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
)

func TestOffendingValues(t *testing.T) {
	const arguments = `{"to":["ann@x.io","Eve@evil.test"],"cc":"kim@evil.test","n":9,"password":"hunter2"}`
	for condition, want := range map[string]string{
		"RETRIEVED_CONTENT in provenance(args.to) or unvouched(args.cc)": "[{to eve@evil.test true} {cc kim@evil.test true}]",
		"args.n > 5 and unvouched(args.to)":                              "[{to eve@evil.test true} {n 9 false}]",
		"recipient_domain(args.cc) not in ['x.io']":                      "[{recipient_domain evil.test true}]",
		"RETRIEVED_CONTENT in provenance(args.n)":                        "[{n 9 false}]",
		"RETRIEVED_CONTENT in provenance(args.password)":                 "[]",
		// To remember the recipient must not lift the cap.
		"unvouched(args.to) or args.n > 5": "[{to eve@evil.test false} {n 9 false}]",
	} {
		compiled, err := Compile(condition, nil)
		if err != nil {
			t.Fatal(err)
		}
		p := &Policy{Tools: map[string]*Tool{"send": {Rules: []Rule{{ID: "r", If: compiled, Ask: true}}}}}
		var trace provenance.Trace
		trace.AddPrompt("write to ann@x.io")
		trace.AddRetrieved(trace.AddAction())
		decision := p.Decide(Call{Tool: "send", Arguments: []byte(arguments), Reads: new(ReadSet)}, &trace)
		if got := fmt.Sprint(decision.Decisive().Values); got != want {
			t.Errorf("%s: got %s, want %s", condition, got, want)
		}
	}
}
