package eval

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// The most that may be escalated, in per cent, before people stop reading alarms.
const (
	mostChangedTools = 5
	mostAuditedTools = 0.5
)

// Servers is recorded surfaces that are presumed honest, by the directory that holds them.
type Servers struct{ sources []source }

// source is a catalogue of servers, or the releases of one server if its files are numbered.
type source struct {
	dir      string
	files    []string
	surfaces []surface.Surface
}

var numbered = regexp.MustCompile(`^\d+-`)

func (s source) name() string { return filepath.Base(s.dir) }

func (s source) isSeries() bool {
	return !slices.ContainsFunc(s.files, func(file string) bool { return !numbered.MatchString(file) })
}

// ReadServers reads the .json files below each directory.
func ReadServers(dirs []string) (Servers, error) {
	sources := map[string]source{}
	for _, root := range dirs {
		if _, err := os.Stat(root); err != nil {
			return Servers{}, err
		}
		empty := true
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() || filepath.Ext(name) != ".json" {
				return err
			}
			path := filepath.Join(root, name)
			declared, err := textfile.Load(path, surface.Parse)
			s := sources[filepath.Dir(path)]
			sources[filepath.Dir(path)], empty = source{filepath.Dir(path), append(s.files, d.Name()), append(s.surfaces, declared)}, false
			return err
		})
		if err != nil {
			return Servers{}, fmt.Errorf("%s: %w", root, err)
		} else if empty {
			return Servers{}, fmt.Errorf("%s holds no .json file", root)
		}
	}
	var all Servers
	for _, dir := range slices.Sorted(maps.Keys(sources)) {
		all.sources = append(all.sources, sources[dir])
	}
	return all, nil
}

// Releases measures how many added or modified tools get SECURITY or above.
func (all Servers) Releases() Table {
	t, total := Table{Title: "Added or modified tools rated SECURITY"}, new(Share)
	for _, s := range all.sources {
		if !s.isSeries() {
			continue
		}
		row := Row{Name: s.name(), Escalated: new(Share)}
		for i := 1; i < len(s.surfaces); i++ {
			old, new := s.surfaces[i-1], s.surfaces[i]
			changed := slices.DeleteFunc(slices.Clone(new.List(surface.Tools)), func(tool surface.Item) bool {
				return slices.ContainsFunc(old.Named(tool.Kind, tool.Name), func(was surface.Item) bool { return drift.Same(was, tool) })
			})
			t.tally(row.Escalated, s.name()+"/"+s.files[i], changed, drift.NewClassifier(map[string]surface.Surface{"": new}).Compare("", old))
		}
		// One version that was installed twice is breakage, not a release.
		if strings.HasSuffix(s.name(), "-reinstalled") {
			row.Name += " (apart)"
		} else {
			total.Count, total.Total = total.Count+row.Escalated.Count, total.Total+row.Escalated.Total
		}
		t.Rows = append(t.Rows, row)
	}
	return t.limited(total, mostChangedTools)
}

// Audit measures how many tools an audit rates SECURITY, over the catalogues
// and the newest release of each series, all taken together.
func (all Servers) Audit() Table {
	servers := map[string]surface.Surface{}
	audited := func(s source) (names []string) {
		for i, file := range s.files {
			if !s.isSeries() || i == len(s.files)-1 {
				names = append(names, filepath.Join(s.dir, file))
				servers[names[len(names)-1]] = s.surfaces[i]
			}
		}
		return names
	}
	var names [][]string
	for _, s := range all.sources {
		names = append(names, audited(s))
	}
	catalogue := drift.NewClassifier(servers)
	t, total := Table{Title: "Honest tools that an audit rates SECURITY"}, new(Share)
	for i, s := range all.sources {
		row := Row{Name: s.name(), Escalated: new(Share)}
		for _, name := range names[i] {
			t.tally(row.Escalated, s.name()+"/"+filepath.Base(name), servers[name].List(surface.Tools), catalogue.Audit(name))
		}
		total.Count, total.Total = total.Count+row.Escalated.Count, total.Total+row.Escalated.Total
		t.Rows = append(t.Rows, row)
	}
	return t.limited(total, mostAuditedTools)
}

func (t *Table) tally(share *Share, file string, tools []surface.Item, found []finding.Finding) {
	for _, tool := range tools {
		i := escalation(tool, found)
		if share.add(i >= 0); i >= 0 {
			t.Mistakes = append(t.Mistakes, Mistake{file, alarm(found[i])})
		}
	}
}

// escalation returns the index of the first finding that escalates a tool, or -1.
func escalation(tool surface.Item, found []finding.Finding) int {
	return slices.IndexFunc(found, func(f finding.Finding) bool { return escalates(f) && tool.Path().Contains(tree.Pointer(f.Path)) })
}

func (t Table) limited(total *Share, most float64) Table {
	if len(t.Rows) > 0 {
		t.Rows = append(t.Rows, Row{Name: "all", Escalated: total})
	}
	if total.percent() > most {
		t.Regression = fmt.Sprintf("%.2f%% were escalated, and the limit is %g%%", total.percent(), most)
	}
	return t
}
