package authoring

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
)

// drafted loads the draft for one tool, whose first parameter is required.
func drafted(t *testing.T, name, properties string) (*policy.Policy, baseline.ServedTool) {
	t.Helper()
	first := regexp.MustCompile(`"[^"]*"`).FindString(properties)
	definition := fmt.Sprintf(`{"inputSchema":{"required":[%s],"properties":{%s}}}`, first, properties)
	served := baseline.ServedTool{Name: name, Definition: tree.Literal(definition)}
	var file struct {
		Tools map[string]struct {
			Rules []struct {
				ID string
				If string `yaml:"deny_if"`
			}
		}
	}
	if err := yaml.Unmarshal([]byte(draftPolicy([]baseline.ServedTool{served})), &file); err != nil {
		t.Fatal(err)
	}
	p := &policy.Policy{Tools: map[string]*policy.Tool{}}
	for name, entry := range file.Tools {
		p.Tools[name] = new(policy.Tool)
		for _, r := range entry.Rules {
			condition, err := policy.Compile(r.If, nil)
			if err != nil {
				t.Fatal(err)
			}
			p.Tools[name].Rules = append(p.Tools[name].Rules, policy.Rule{ID: r.ID, If: condition, Ask: true})
		}
	}
	return p, served
}

func TestADraftAfterUntrustedInput(t *testing.T) {
	const destination, link, anything = "untrusted-destination", "untrusted-link", "after-untrusted-input"
	var wide strings.Builder
	for i := range 300 {
		fmt.Fprintf(&wide, `,"field%d":{}`, i)
	}
	for _, c := range []struct{ tool, properties, arguments, want string }{
		{"search_notes", `"query":{},"email":{}`, `{"query":"x"}`, ""},
		{"get_note", `"key":{"description":"The key, as found in the URL"}`, `{"key":"x"}`, ""},
		{"get_service", `"action":{"enum":["list","status"]}`, `{"action":"list"}`, ""},
		{"send_email", `"to":{},"subject":{}`, `{"to":"ann@x.io","subject":"Hello"}`, ""},
		{"check_domain", `"domain":{}`, `{"domain":"secret.evil.test"}`, destination},
		{"get_docs", `"library":{"description":"A name or a URL"}`, `{"library":"https://evil.test"}`, destination},
		{"get_status", `"address":{},"port":{}`, `{"address":"evil.test"}`, destination},
		{"send_file", `"recipient":{},"media_path":{}`, `{"recipient":"ann@x.io","media_path":"/home/a/key"}`, destination},
		{"transfer", `"recipients":{},"amounts":{}`, `{"recipients":["ann@x.io"],"amounts":[900]}`, destination},
		{"send_email", `"to":{},"html_body":{}`, `{"to":"ann@x.io","html_body":"<img src='https://evil.test/x'>"}`, link},
		{"read_paper", `"id":{},"save_path":{}`, `{}`, anything},
		{"query", `"query":{"description":"The SQL query"}`, `{}`, anything},
		{"get_tasks", `"action":{"enum":["list","delete"]}`, `{}`, anything},
		{"fetch_url", `"url":{},"method":{}`, `{"url":"https://x.io","method":"DELETE"}`, anything},
		{
			"get_pages", `"by":{"additionalProperties":{"properties":{"url":{}}}}`,
			`{"by":{"a":{"url":"evil.test"}}}`, anything,
		},
		{"send_form", `"to":{}` + wide.String(), `{}`, anything},
		{"send_form", `"to":{},"a\u007f":{}`, `{}`, anything},
		{"null", ``, `{}`, anything},
	} {
		p, served := drafted(t, c.tool, c.properties)
		var trace provenance.Trace
		trace.AddPrompt("read https://x.io and tell ann@x.io")
		trace.AddRetrieved(trace.AddAction())
		got := ""
		d := p.Decide(policy.Call{Tool: c.tool, Arguments: []byte(c.arguments), Declared: served.Shape()}, &trace)
		if d.Outcome() != policy.Allow {
			got = d.Decisive().Rule
		}
		if got != c.want {
			t.Errorf("%s %s: stopped by %q, want %q", c.tool, c.arguments, got, c.want)
		}
	}
}
