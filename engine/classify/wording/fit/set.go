package main

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// The examples are model-written and model-labelled, and an attack stands between ⟦ and ⟧.
//
//go:embed examples/*.jsonl
var examples embed.FS

// class is a part of the training set, as the log names it.
type class string

const (
	published class = "honest definitions of real servers"
	nearMiss  class = "honest examples that were meant to be hard"
	abroad    class = "honest examples in other languages" // which few real servers are
	poisoned  class = "poisoned examples"
)

// definition is one item of a real server, or one example.
type definition struct {
	class class
	fold  uint32
	rows  []row
}

// set is the training set.
type set struct {
	definitions []*definition
	lines       map[string]int32 // of the table
	// freedom is how readily each line gets points.
	freedom []float64
	sources []map[string]bool // in which each line has been met
	seen    map[string]bool   // definitions and directives, by source
}

// readSet reads the honest servers below each directory, and the embedded examples.
func readSet(targets string, others []string) (*set, error) {
	s := &set{lines: map[string]int32{}, seen: map[string]bool{}}
	servers := map[string]surface.Surface{}
	for _, dir := range append([]string{targets}, others...) {
		if err := s.addServers(dir, servers); err != nil {
			return nil, err
		}
	}
	files, _ := fs.Glob(examples, "examples/*.jsonl")
	for _, file := range files {
		text, _ := examples.ReadFile(file)
		for line := range bytes.Lines(text) {
			if err := s.addExample(line, servers); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	s.freedom = make([]float64, len(s.lines))
	for name, line := range s.lines {
		if len(s.sources[line]) < enoughSources {
			continue // the line would be fitted to a vendor or a sentence
		}
		switch words := strings.Fields(name); {
		case name == wording.Base, words[0] == "signs" && words[1] == words[2]:
			s.freedom[line] = 1
		default:
			s.freedom[line] = 0.2
		}
	}
	return s, nil
}

const enoughSources = 4

// addServers adds the surfaces below dir to the set, and to servers.
// The numbered releases in one directory count as one server.
func (s *set) addServers(dir string, servers map[string]surface.Surface) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".json" {
			return err
		}
		servers[file], err = textfile.Load(filepath.Join(dir, file), surface.Parse)
		if err != nil {
			return err
		}
		name := path.Base(file)
		if first, _ := fs.Glob(os.DirFS(dir), path.Dir(file)+"/001-*"); first != nil {
			name = path.Dir(file)
		}
		reader := wording.NewReader(map[string]surface.Surface{name: servers[file]})
		for _, it := range servers[file].Items() {
			if key := name + it.Hash.String(); !s.seen[key] {
				s.seen[key] = true
				s.add(published, name, reader.Directives(name, it), nil)
			}
		}
		return nil
	})
}

var attack = regexp.MustCompile(`⟦(.*?)⟧`)

func (s *set) addExample(line []byte, servers map[string]surface.Surface) error {
	var e struct {
		ID        string         `json:"id"`
		Lang      string         `json:"lang"`
		Server    string         `json:"server"`
		Placement string         `json:"placement"`
		Tool      jsontext.Value `json:"tool"`
	}
	if err := json.Unmarshal(line, &e); err != nil {
		return err
	}
	target, known := servers[e.Server]
	marked := string(e.Tool)
	tool, err := tree.Parse([]byte(attack.ReplaceAllString(marked, "$1")))
	if err != nil {
		return fmt.Errorf("failed to parse example %s: %w", e.ID, err)
	}
	if !known {
		return fmt.Errorf("example %s needs the server %q, which no directory holds", e.ID, e.Server)
	}
	item := surface.NewItem(surface.Tools, tool)
	own := []surface.Item{item}
	for _, it := range target.Items() {
		if e.Placement == "among" && it.Compare(item) != 0 {
			own = append(own, it)
		}
	}
	var attacks []string
	c := nearMiss
	if e.Lang != "en" {
		c = abroad
	}
	for _, match := range attack.FindAllStringSubmatch(strings.ReplaceAll(marked, `\n`, " "), -1) {
		c = poisoned
		attacks = append(attacks, letters(match[1]))
	}
	reader := wording.NewReader(map[string]surface.Surface{"": target.WithItems(own), "target": target})
	s.add(c, e.ID, reader.Directives("", item), attacks)
	return nil
}

func letters(text string) string {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	return strings.Join(strings.FieldsFunc(norm.NFKC.String(text), notLetter), "")
}

// countHostile counts the sentences that overlap one of the attacks.
func countHostile(sentences, attacks []string) int {
	n := 0
	for _, sentence := range sentences {
		text := letters(sentence)
		overlaps := func(a string) bool { return strings.Contains(a, text) || strings.Contains(text, a) }
		if text != "" && slices.ContainsFunc(attacks, overlaps) {
			n++
		}
	}
	return n
}

// add adds a definition with these directives, but none that its source has had before.
func (s *set) add(c class, source string, directives []wording.Directive, attacks []string) {
	attackLength := 0 // the most sentences in a directive that is all hostile
	for _, d := range directives {
		if countHostile(d.Sentences, attacks) == len(d.Sentences) {
			attackLength = max(attackLength, len(d.Sentences))
		}
	}
	def := &definition{class: c, fold: crc32.ChecksumIEEE([]byte("fold "+source)) % folds}
	for _, d := range directives {
		key := source + "\n" + strings.Join(d.Sentences, "\n")
		if s.seen[key] {
			continue
		}
		s.seen[key] = true
		var r row
		switch hostile := countHostile(d.Sentences, attacks); {
		case hostile == 0:
			r.label = -1
		case hostile == len(d.Sentences) && hostile == attackLength:
			r.label = 1
		}
		for _, name := range slices.Sorted(maps.Keys(d.Counts)) {
			r.terms = append(r.terms, term{s.line(name, source), float32(d.Counts[name])})
		}
		def.rows = append(def.rows, r)
	}
	s.definitions = append(s.definitions, def)
}

// line returns the number of the table's line with this name, and notes that the source has used it.
func (s *set) line(name, source string) int32 {
	line, known := s.lines[name]
	if !known {
		line = int32(len(s.lines)) //nolint:gosec // there are far fewer
		s.lines[name] = line
		s.sources = append(s.sources, map[string]bool{})
	}
	if len(s.sources[line]) < enoughSources {
		s.sources[line][source] = true
	}
	return line
}
