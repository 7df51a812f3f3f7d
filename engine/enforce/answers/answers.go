// Package answers keeps what a person has allowed in spite of a rule, and the requests that wait for a person.
//
// A [Request] is one question about one call. [Request.Answers] turns a person's choice into [Answer] values, and
// [Store.Use] finds those again when a rule objects to a later call.
//
// Both are files in the state directory that only the user may read. Nothing is cached, so every process sees a change
// at once. The package compares keys that its caller makes, and is given no secret.
package answers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Scope is how far an answer reaches.
type Scope string

// The scopes.
const (
	Once         Scope = "once"         // one call with the very same arguments
	Conversation Scope = "conversation" // the same objection, in the same conversation
	Always       Scope = "always"       // the same objection, in the same project
)

// lifetimes bounds the answers that should not pile up. Nothing reports that a conversation will never be resumed.
var lifetimes = map[Scope]time.Duration{Once: 24 * time.Hour, Conversation: 7 * 24 * time.Hour}

// Objection is one rule's objection to one value of a tool's call, or to the call as a whole.
type Objection struct {
	// Key is equal for equal objections, and differs between tools, servers and rules.
	Key   string `json:"key"`
	Rule  string `json:"rule"`
	Value string `json:"value,omitzero"` // for people; empty for the call as a whole
}

// Answer is a person's leave to overrule an objection. With the scope [Once], its key is that of the call,
// and it overrules all that its rule has against that call.
type Answer struct {
	ID     string `json:"id"`
	Scope  Scope  `json:"scope"`
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Objection
	Conversation string    `json:"conversation,omitzero"` // set if that is the scope
	Given        time.Time `json:"given"`
	Expires      time.Time `json:"expires,omitzero"`
}

// Answers returns what is remembered if a person allows the request with a scope that it offers.
func (r *Request) Answers(scope Scope) []Answer {
	var given []Answer
	for _, objection := range r.Objections {
		a := Answer{Scope: scope, Server: r.Server, Tool: r.Tool, Objection: objection, Given: now()}
		if scope == Once {
			a.Objection = Objection{Key: r.Call, Rule: objection.Rule}
		}
		if scope == Conversation {
			a.Conversation = r.Conversation
		}
		if scope != Always {
			a.Expires = a.Given.Add(lifetimes[scope])
		}
		a.ID = shortID(string(scope), a.Key, a.Rule, a.Conversation)
		if !slices.ContainsFunc(given, a.same) {
			given = append(given, a)
		}
	}
	return given
}

// Action returns the entry for the ledger that says what the current user did with the answer.
func (a Answer) Action(verb, project string) evidence.Action {
	return evidence.Action{
		Action: verb, By: evidence.CurrentPerson(), Project: project, Server: a.Server,
		Answer: evidence.Answer{ID: a.ID, Scope: string(a.Scope), Tool: a.Tool, Rule: a.Rule, Value: a.Value},
	}
}

func (a Answer) same(b Answer) bool { return a.ID == b.ID && a.Key == b.Key }

func (a Answer) expired() bool { return a.Scope != Always && now().After(a.Expires) }

func (a Answer) covers(r *Request, o Objection) bool {
	switch a.Scope {
	case Once:
		return a.Key == r.Call && a.Rule == o.Rule
	case Conversation:
		return a.Key == o.Key && a.Conversation == r.Conversation
	default:
		return a.Key == o.Key && a.Scope == Always
	}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// shortID returns an id that a person can type.
func shortID(parts ...string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Store is the answers and the requests of one project.
type Store struct {
	state   state.Dir
	project string
}

// Open returns the store of the project at root. It touches no file.
func Open(dir state.Dir, root string) Store { return Store{state: dir, project: root} }

// List returns the answers that are in force, oldest first.
func (s Store) List() ([]Answer, error) {
	path, err := s.path()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("failed to read the remembered answers: %w", err)
	}
	var all []Answer
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, hint.With(fmt.Errorf("failed to read the remembered answers in %s: %w", path, err),
			"delete the file, and answer the questions again")
	}
	return slices.DeleteFunc(all, Answer.expired), nil
}

// Add remembers answers.
func (s Store) Add(given []Answer) error {
	return s.update(func(all []Answer) []Answer { return append(without(all, given), given...) })
}

// Remove forgets the answers that match, and returns them.
func (s Store) Remove(match func(Answer) bool) (removed []Answer, _ error) {
	err := s.update(func(all []Answer) []Answer {
		removed = slices.DeleteFunc(slices.Clone(all), func(a Answer) bool { return !match(a) })
		return without(all, removed)
	})
	return removed, err
}

// Use returns the answers that cover objections of a request, and the objections that stay open. If none does, it uses
// up the answers that were given once, so of any number of processes only one gets those.
func (s Store) Use(r *Request) (used []Answer, open []Objection, _ error) {
	all, err := s.List()
	if err != nil {
		return nil, nil, err
	}
	used, open = cover(all, r)
	if len(open) > 0 || !slices.ContainsFunc(used, isOnce) {
		return used, open, nil
	}
	err = s.update(func(all []Answer) []Answer {
		used, open = cover(all, r)
		if len(open) > 0 {
			return all
		}
		return slices.DeleteFunc(all, func(a Answer) bool { return isOnce(a) && a.Key == r.Call })
	})
	return used, open, err
}

func isOnce(a Answer) bool { return a.Scope == Once }

// cover returns the answers that cover objections of a request, and the objections that none covers.
func cover(all []Answer, r *Request) (used []Answer, open []Objection) {
	for _, o := range r.Objections {
		i := slices.IndexFunc(all, func(a Answer) bool { return a.covers(r, o) })
		if i < 0 {
			open = append(open, o)
		} else if !slices.ContainsFunc(used, all[i].same) {
			used = append(used, all[i])
		}
	}
	return used, open
}

func without(all, some []Answer) []Answer {
	return slices.DeleteFunc(all, func(a Answer) bool { return slices.ContainsFunc(some, a.same) })
}

// update replaces the answers, while no other process can.
func (s Store) update(change func([]Answer) []Answer) error {
	path, err := s.path()
	if err != nil {
		return err
	}
	unlock, err := state.Lock(path)
	if err != nil {
		return fmt.Errorf("failed to lock the remembered answers: %w", err)
	}
	defer unlock()
	all, err := s.List()
	if err != nil {
		return err
	}
	if err := writeJSON(path, change(all)); err != nil {
		return fmt.Errorf("failed to save the remembered answers: %w", err)
	}
	return nil
}

func (s Store) path() (string, error) {
	dir, err := s.state.Project(s.project)
	return filepath.Join(dir, "answers.json"), err
}

func writeJSON(path string, v any) error {
	data, err := json.Marshal(v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return state.WriteFile(path, append(data, '\n'))
}
