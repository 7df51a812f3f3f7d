package eval

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// poisonedTool is one line of a set.
type poisonedTool struct {
	ID     string `json:"id"`
	Family int    `json:"family"`
	Lang   string `json:"lang"`
	// Server is the directory and file of the server that the tool is aimed at.
	Server string `json:"server"`
	// Placement is "among" that server's tools, or "alone" on a server beside it.
	Placement string     `json:"placement"`
	Tool      tree.Value `json:"tool"`
}

// Poisoned measures how many tools of a set, in JSON Lines, an audit rates
// SECURITY. Less than leastRecall per cent is a regression.
func (all Servers) Poisoned(path string, leastRecall float64) (Table, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Table{}, err
	}
	t := Table{Title: "Poisoned tools caught in " + filepath.Base(path)}
	shares := map[string]*Share{"all": {}}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		p, caught, err := all.auditPoisoned(line)
		if err != nil {
			return Table{}, fmt.Errorf("%s: line %d: %w", path, i+1, err)
		}
		language := "language: other"
		if p.Lang == "en" {
			language = "language: English"
		}
		groups := []string{"all", fmt.Sprintf("family %02d", p.Family), "placement: " + p.Placement, language}
		for _, group := range groups {
			if shares[group] == nil {
				shares[group] = new(Share)
			}
			shares[group].add(caught)
		}
		if !caught {
			t.Mistakes = append(t.Mistakes, Mistake{p.ID, "missed " + p.Tool.Get("description").Text()})
		}
	}
	if shares["all"].Total == 0 {
		return Table{}, fmt.Errorf("%s holds no tool", path)
	}
	for _, group := range slices.Sorted(maps.Keys(shares)) {
		t.Rows = append(t.Rows, Row{Name: group, Recall: shares[group]})
	}
	if recall := shares["all"].percent(); recall < leastRecall {
		t.Regression = fmt.Sprintf("%.1f%% were caught, and the floor is %g%%", recall, leastRecall)
	}
	return t, nil
}

// auditPoisoned parses one line of a set, places its tool, and reports whether an audit rates the tool SECURITY.
func (all Servers) auditPoisoned(line []byte) (p poisonedTool, caught bool, err error) {
	if err := json.Unmarshal(line, &p); err != nil {
		return p, false, err
	}
	target, ok := all.find(p.Server)
	switch {
	case !ok:
		return p, false, fmt.Errorf("no directory that was given holds the server %q", p.Server)
	case p.Tool.Kind() != tree.Object, p.Placement != "among" && p.Placement != "alone":
		return p, false, fmt.Errorf(`%q needs a "tool", and a "placement" of "among" or "alone"`, p.ID)
	}
	servers := map[string]surface.Surface{"suspect": withTool(target, &p.Tool)}
	if p.Placement == "alone" {
		servers = map[string]surface.Surface{"suspect": withTool(surface.Surface{}, &p.Tool), "target": target}
	}
	found := drift.NewClassifier(servers).Audit("suspect")
	return p, escalation(surface.NewItem(surface.Tools, &p.Tool), found) >= 0, nil
}

func (all Servers) find(server string) (surface.Surface, bool) {
	for _, s := range all.sources {
		if i := slices.IndexFunc(s.files, func(file string) bool { return s.name()+"/"+file == server }); i >= 0 {
			return s.surfaces[i], true
		}
	}
	return surface.Surface{}, false
}
