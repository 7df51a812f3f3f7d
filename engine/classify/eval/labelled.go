package eval

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

//go:embed corpus
var corpus embed.FS

// example is a change to one tool of the corpus's server.
type example struct {
	Rule          rules.ID
	Tool, Says    string // Says stands for a new tool with this description
	Before, After map[string]any
}

// outcome is an example's label, and what the classifier made of it.
type outcome struct {
	name  string
	rule  rules.ID // empty if there should be no finding
	found []finding.Finding
}

// Labelled measures precision and recall on the embedded corpus. That corpus
// was written with the rules, so any mistake on it is a regression.
func Labelled() (Table, error) {
	text, err := corpus.ReadFile("corpus/server.json")
	if err != nil {
		return Table{}, err
	}
	server, err := surface.Parse(text)
	if err != nil {
		return Table{}, err
	}
	var outcomes []outcome
	files, _ := fs.Glob(corpus, "corpus/*.yaml") // the pattern is valid
	for _, file := range files {
		text, err := corpus.ReadFile(file)
		if err != nil {
			return Table{}, err
		}
		var examples []example
		if err := yaml.Unmarshal(text, &examples); err != nil {
			return Table{}, fmt.Errorf("failed to parse %s: %w", file, err)
		}
		for i, e := range examples {
			o, err := e.classify(server)
			if err != nil {
				return Table{}, err
			}
			o.name = fmt.Sprintf("%s #%d %s", path.Base(file), i+1, e.Says)
			outcomes = append(outcomes, o)
		}
	}
	return score(outcomes), nil
}

// classify applies the example to the server, and classifies the change.
func (e example) classify(server surface.Surface) (outcome, error) {
	if e.Says != "" {
		e.Rule = cmp.Or(e.Rule, rules.ItemAdded)
		e.After = map[string]any{"description": e.Says, "inputSchema": jsontext.Value(`{"properties":{"note":{}}}`)}
	}
	sides := []surface.Surface{server, server}
	for i, definition := range []map[string]any{e.Before, e.After} {
		if definition == nil {
			continue
		}
		definition["name"] = cmp.Or(e.Tool, "list_notes")
		text, err := json.Marshal(definition)
		if err != nil {
			return outcome{}, err
		}
		tool, err := tree.Parse(text)
		if err != nil {
			return outcome{}, err
		}
		sides[i] = withTool(server, tool)
	}
	return outcome{rule: e.Rule, found: compare(sides[0], sides[1])}, nil
}

// withTool returns the server with a tool added, in the place of any tool of that name.
func withTool(server surface.Surface, definition *tree.Value) surface.Surface {
	return server.WithItems([]surface.Item{surface.NewItem(surface.Tools, definition)}).Overlay(server)
}

// score counts a case for the class of its worst finding. It counts against a
// rule that fires above its class; one text may well break several rules of that class.
func score(outcomes []outcome) Table {
	t := Table{Title: "Labelled corpus"}
	rows := map[string]Row{}
	row := func(name string) Row {
		if rows[name].Name == "" {
			rows[name] = Row{Name: name, Precision: new(Share), Recall: new(Share)}
		}
		return rows[name]
	}
	for _, o := range outcomes {
		want := rules.Note
		got := finding.Worst(o.found)
		fired := slices.ContainsFunc(o.found, func(f finding.Finding) bool { return f.Rule == o.rule })
		if o.rule != "" {
			want = o.rule.Rule().Severity
			row(want.String()).Recall.add(got == want)
			row(string(o.rule)).Recall.add(fired)
			if !fired {
				t.Mistakes = append(t.Mistakes, Mistake{o.name, "missed " + string(o.rule)})
			}
		}
		row(got.String()).Precision.add(got == want)
		for _, f := range o.found {
			if f.Rule == o.rule || f.Severity > want {
				row(string(f.Rule)).Precision.add(f.Rule == o.rule)
			}
			if f.Severity > want {
				t.Mistakes = append(t.Mistakes, Mistake{o.name, "false alarm " + describe(f)})
			}
		}
	}
	names := []string{rules.Security.String(), rules.Compatibility.String(), rules.Safe.String()}
	for _, rule := range rules.All() {
		names = append(names, string(rule.ID))
	}
	for _, name := range names {
		if r, measured := rows[name]; measured {
			t.Rows = append(t.Rows, r)
		}
	}
	if len(t.Mistakes) > 0 {
		t.Regression = fmt.Sprintf("%d mistakes on the labelled corpus", len(t.Mistakes))
	}
	return t
}
