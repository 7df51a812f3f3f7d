// Package lockfile reads and writes sentinel.lock: the launches, pins and surfaces that a person approved.
//
// A [Lock] has an [Entry] for each server. [Read] and [Parse] check every definition against its hash, so a lock that
// was edited by hand or badly merged does not open. [Lock.Write] gives the same bytes for the same content, so that a
// lock's diff shows only what changed.
//
// A lock of any released version opens in every later release. docs/lockfile.md specifies the format, and format.go
// holds it as Go types.
package lockfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/rules"
)

// Lock is the content of sentinel.lock.
type Lock struct {
	Servers map[string]Entry

	// Exposed names, by server, the fields of a launch that the file holds in clear or under a fast hash, as older
	// locks do. Servers has those fields hashed, and so does the file once it is written again.
	Exposed map[string][]string

	text  []byte     // as read or written
	index *lineIndex // of text, made when first needed
}

// Entry is one approved server.
type Entry struct {
	Launch clients.Launch
	// Pin is the code that the launch fetched when it was approved.
	Pin Pin
	// Config is the name of the user-level file that declares the server, if
	// no file of the project does.
	Config string
	// Resources is set when concrete resources are locked too.
	Resources bool
	Surface   surface.Surface
	// AtRuntime holds the approved definitions that the server shows to the proxy, and to no probe.
	AtRuntime surface.Surface
	Accepted  []Acceptance
}

// Acceptance is a SECURITY finding that a person approved. It holds for as long as the content at Path has the hash
// Hash.
type Acceptance struct {
	Rule   string       `json:"rule"`
	Path   string       `json:"path"`
	Hash   surface.Hash `json:"hash"`
	Reason string       `json:"reason"`
}

func (a Acceptance) compare(b Acceptance) int {
	return cmp.Or(
		cmp.Compare(a.Path, b.Path),
		cmp.Compare(a.Rule, b.Rule),
		bytes.Compare(a.Hash[:], b.Hash[:]),
		cmp.Compare(a.Reason, b.Reason),
	)
}

// Accepts returns the reason for which a finding was accepted, if it was. A finding on an oversize definition is never
// accepted, since nobody has seen that definition.
func (e Entry) Accepts(rule, path string, content surface.Hash) (reason string, ok bool) {
	if rule == string(rules.Oversize) {
		return "", false
	}
	for _, a := range e.Accepted {
		if a.Rule == rule && a.Path == path && a.Hash == content {
			return a.Reason, true
		}
	}
	return "", false
}

// New returns a lock with no servers.
func New() *Lock { return &Lock{Servers: map[string]Entry{}} }

// hashLiterals hashes the literal values that a server's launch holds in clear, as approving the server today would,
// and lists their fields in Exposed.
func (l *Lock) hashLiterals(name string) {
	entry := l.Servers[name]
	launch, literals := entry.Launch.HashLiterals()
	if len(literals) == 0 {
		return
	}
	var fields []string
	secrets := redact.Known{}
	for _, literal := range literals {
		fields = append(fields, literal.Field)
		literal.AddSecretsTo(secrets)
	}
	entry.Launch = launch
	if len(secrets) > 0 {
		mask := secrets.Replacer().Replace
		entry.Surface = entry.Surface.MapText(mask)
		entry.AtRuntime = entry.AtRuntime.MapText(mask)
	}
	if l.Exposed == nil {
		l.Exposed = map[string][]string{}
	}
	l.Servers[name] = entry
	l.Exposed[name] = slices.Compact(fields)
}

// Read loads a lock and checks it against its own hashes.
func Read(path string) (*Lock, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(filepath.Base(path), text)
}

// Text returns the file that Write would write.
func (l *Lock) Text() []byte {
	text, _ := l.encode() // what was read or approved can be encoded
	return text
}

// Hash returns the SHA-256 of Text.
func (l *Lock) Hash() [sha256.Size]byte { return sha256.Sum256(l.Text()) }

// Write replaces the file at path, so that a reader finds the old lock or the new one, and never a part of either.
func (l *Lock) Write(path string) error {
	text, err := l.encode()
	if err != nil {
		return err
	}
	if len(text) > textfile.MaxSize {
		return fmt.Errorf("the lock would be larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	if _, err := textfile.Measure(text); err != nil {
		return fmt.Errorf("the lock would not be readable once written: %w", err)
	}
	if err := textfile.Write(filepath.Dir(path), path, text); err != nil {
		return err
	}
	l.text = text
	l.index = nil
	l.Exposed = nil
	return nil
}
