package eval

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// The most that may be escalated, in per cent, before people stop reading alarms.
const (
	maxEscalatedChanges = 5
	maxEscalatedInAudit = 0.5
)

// Servers is recorded surfaces that are presumed honest, by the directory that holds them.
type Servers struct{ sources []source }

// source is a directory of unrelated servers, or the releases of one server if its files are numbered.
type source struct {
	dir      string
	files    []string
	surfaces []surface.Surface
}

var numbered = lazyregexp.New(`^\d+-`)

func (s source) name() string { return filepath.Base(s.dir) }

// isSeries reports whether the source holds the releases of one server.
func (s source) isSeries() bool {
	return !slices.ContainsFunc(s.files, func(file string) bool { return !numbered.MatchString(file) })
}

// ReadServers reads the .json files below each directory.
func ReadServers(dirs []string) (Servers, error) {
	sources := map[string]source{}
	for _, root := range dirs {
		if err := readSources(root, sources); err != nil {
			return Servers{}, err
		}
	}
	var all Servers
	for _, dir := range slices.Sorted(maps.Keys(sources)) {
		all.sources = append(all.sources, sources[dir])
	}
	return all, nil
}

// readSources adds each .json file below root to the source for its directory.
func readSources(root string, sources map[string]source) error {
	if _, err := os.Stat(root); err != nil {
		return err
	}
	files := 0
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || filepath.Ext(name) != ".json" {
			return err
		}
		path := filepath.Join(root, name)
		declared, err := textfile.Load(path, surface.Parse)
		if err != nil {
			return err
		}
		dir := filepath.Dir(path)
		s := sources[dir]
		sources[dir] = source{dir: dir, files: append(s.files, d.Name()), surfaces: append(s.surfaces, declared)}
		files++
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", root, err)
	}
	if files == 0 {
		return fmt.Errorf("%s holds no .json file", root)
	}
	return nil
}

// Releases measures how many added or modified tools get SECURITY or above.
func (all Servers) Releases() Table {
	t := Table{Title: "Added or modified tools rated SECURITY"}
	var total Share
	for _, s := range all.sources {
		if !s.isSeries() {
			continue
		}
		row := Row{Name: s.name(), Escalated: new(Share)}
		for i := 1; i < len(s.surfaces); i++ {
			old, new := s.surfaces[i-1], s.surfaces[i]
			t.tally(row.Escalated, s.name()+"/"+s.files[i], changedTools(old, new), compare(old, new))
		}
		// One version that was installed twice is breakage, not a release.
		if strings.HasSuffix(s.name(), "-reinstalled") {
			row.Name += " (apart)"
		} else {
			total.merge(row.Escalated)
		}
		t.Rows = append(t.Rows, row)
	}
	return t.withTotal(&total, maxEscalatedChanges)
}

// changedTools returns the tools that new adds or modifies.
func changedTools(old, new surface.Surface) []surface.Item {
	return slices.DeleteFunc(slices.Clone(new.List(surface.Tools)), func(tool surface.Item) bool {
		unchanged := func(was surface.Item) bool { return drift.Same(was, tool) }
		return slices.ContainsFunc(old.Named(tool.Kind, tool.Name), unchanged)
	})
}

// compare classifies the drift of a server that an agent sees alone.
func compare(old, new surface.Surface) []finding.Finding {
	return drift.NewClassifier(map[string]surface.Surface{"": new}).Compare("", old)
}

// Audit measures how many tools an audit rates SECURITY, over the unrelated
// servers and the newest release of each series, all taken together.
func (all Servers) Audit() Table {
	servers := map[string]surface.Surface{} // by path
	for _, s := range all.sources {
		for i := s.firstAudited(); i < len(s.files); i++ {
			servers[filepath.Join(s.dir, s.files[i])] = s.surfaces[i]
		}
	}
	classifier := drift.NewClassifier(servers)
	t := Table{Title: "Honest tools that an audit rates SECURITY"}
	var total Share
	for _, s := range all.sources {
		row := Row{Name: s.name(), Escalated: new(Share)}
		for _, file := range s.files[s.firstAudited():] {
			path := filepath.Join(s.dir, file)
			t.tally(row.Escalated, s.name()+"/"+file, servers[path].List(surface.Tools), classifier.Audit(path))
		}
		total.merge(row.Escalated)
		t.Rows = append(t.Rows, row)
	}
	return t.withTotal(&total, maxEscalatedInAudit)
}

// firstAudited returns the index from which the source's files are audited: only the last of a series is.
func (s source) firstAudited() int {
	if s.isSeries() {
		return len(s.files) - 1
	}
	return 0
}

// tally counts the tools in share, and lists each escalated one as a mistake.
func (t *Table) tally(share *Share, file string, tools []surface.Item, found []finding.Finding) {
	for _, tool := range tools {
		i := escalation(tool, found)
		share.add(i >= 0)
		if i >= 0 {
			t.Mistakes = append(t.Mistakes, Mistake{file, describe(found[i])})
		}
	}
}

// escalation returns the index of the first finding that escalates a tool, or -1.
func escalation(tool surface.Item, found []finding.Finding) int {
	return slices.IndexFunc(found, func(f finding.Finding) bool {
		return escalates(f) && tool.Path().Contains(tree.Pointer(f.Path))
	})
}

// withTotal adds the row for all sources, and marks a regression if more than most per cent were escalated.
func (t Table) withTotal(total *Share, most float64) Table {
	if len(t.Rows) > 0 {
		t.Rows = append(t.Rows, Row{Name: "all", Escalated: total})
	}
	if total.percent() > most {
		t.Regression = fmt.Sprintf("%.2f%% were escalated, and the limit is %g%%", total.percent(), most)
	}
	return t
}
