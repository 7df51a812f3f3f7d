package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Limits on one probe. Past any of them it fails, rather than lock part of a surface.
const (
	maxPages  = 10_000  // of one list
	maxItems  = 100_000 // in one list
	maxBytes  = 128 << 20
	maxRounds = 5 // of listing, while the server keeps announcing changes
)

// list is one of the four things that a server can be asked to list.
type list struct {
	kind       surface.Kind
	method     method
	capability string
}

var lists = []list{
	{surface.Tools, listTools, "tools"},
	{surface.Prompts, listPrompts, "prompts"},
	{surface.ResourceTemplates, listTemplates, "resources"},
	{surface.Resources, listResources, "resources"},
}

func (l list) declaredIn(greeting surface.Surface) bool {
	return slices.ContainsFunc(greeting.List(surface.Capabilities), func(it surface.Item) bool {
		return it.Definition.Get(l.capability).Kind() > tree.Null
	})
}

// capture adds the lists to a greeting. Servers register tools during
// start-up, so it lists again when one announces a change meanwhile.
func (s *session) capture(ctx context.Context, greeting surface.Surface, resources bool) (surface.Surface, error) {
	s.greeting = greeting
	var previous surface.Hash
	for range maxRounds {
		s.changed.Store(false)
		items, err := s.listAll(ctx, greeting, resources)
		if err != nil {
			return surface.Surface{}, err
		}
		seen := greeting.WithItems(append(items, greeting.Items()...)).Bounded()
		root := seen.Root()
		if !s.changed.Load() || root == previous {
			return seen, nil
		}
		previous = root
	}
	return surface.Surface{}, fmt.Errorf("the lists were still changing after %d readings", maxRounds)
}

// listAll also asks for the lists that the server does not declare, because
// some clients do. Only those may go unanswered.
func (s *session) listAll(ctx context.Context, greeting surface.Surface, resources bool) ([]surface.Item, error) {
	var items []surface.Item
	var undeclared []list
	for _, l := range lists {
		isDeclared := l.declaredIn(greeting)
		switch {
		case l.kind == surface.Resources && !resources, l.kind != surface.Tools && !isDeclared && s.heir != nil:
			continue
		case l.kind != surface.Tools && !isDeclared:
			undeclared = append(undeclared, l)
			continue
		}
		first := <-s.ask(ctx, l.method, pageParams(greeting, nil))
		// Many servers declare resources and have no handler for templates.
		refusal, refused := errors.AsType[*wire.Error](first.err)
		if refused && refusal.Code == wire.MethodNotFound && (l.kind != surface.Tools || !isDeclared) {
			continue
		}
		listed, err := s.pages(ctx, greeting, l, first)
		if err != nil {
			return nil, err
		}
		items = append(items, listed...)
	}
	for _, l := range undeclared {
		first, answered := s.askUndeclared(ctx, greeting, l)
		if !answered || ctx.Err() == nil && s.declined(first.err) {
			continue
		}
		listed, err := s.pages(ctx, greeting, l, first)
		if err != nil {
			return nil, err
		}
		items = append(items, listed...)
	}
	return items, nil
}

// askUndeclared asks for a list that the server may ignore. Silence counts only
// once the server has answered a later request, since until then it may be busy.
func (s *session) askUndeclared(ctx context.Context, greeting surface.Surface, l list) (r reply, answered bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := s.ask(ctx, l.method, pageParams(greeting, nil))
	var later <-chan reply
	var ignored <-chan time.Time
	silent := time.After(patience)
	for {
		select {
		case r := <-replies:
			return r, true
		case <-silent:
			later = s.ask(ctx, listTools, pageParams(greeting, nil))
		case r := <-later:
			if r.err != nil && !s.declined(r.err) {
				return r, true
			}
			ignored = time.After(2 * patience)
		case <-ignored:
			return reply{}, false
		}
	}
}

// declined tells "there is no such list" from a failure, which may hide one.
// A crash is the former only from a server that met server/discover in the same way.
func (s *session) declined(err error) bool {
	if status, ok := errors.AsType[*wire.StatusError](err); ok {
		return hasStatus(s.discoverErr, status.Code) ||
			hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented)
	}
	if errors.As(err, new(*wire.ExitError)) {
		return errors.As(s.discoverErr, new(*wire.ExitError))
	}
	return errors.As(err, new(*wire.Error)) || errors.Is(err, wire.ErrNoResponse) || errors.Is(err, errNotObject)
}

func pageParams(greeting surface.Surface, cursor *tree.Value) params {
	if greeting.Era() == surface.Modern {
		return params{Cursor: cursor, Meta: modernMeta}
	}
	return params{Cursor: cursor}
}

// pages reads a list to its end, starting from the reply r to its first request.
func (s *session) pages(ctx context.Context, greeting surface.Surface, l list, r reply) ([]surface.Item, error) {
	var items, firstPage []surface.Item
	firstCursor := r.result.Get("nextCursor")
	var cursor *tree.Value
	used := map[string]bool{}
	size := 0
	for range maxPages {
		if r.err != nil {
			return nil, r.err
		}
		page, err := r.page(l.kind)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.method, err)
		}
		if listed := r.result.Get(string(l.kind)); l.kind == surface.Tools && (listed == nil || listed.Kind() == tree.Null && l.declaredIn(greeting)) {
			return nil, fmt.Errorf("%s: the result has no %q", l.method, l.kind)
		}
		if cursor == nil {
			firstPage = page
		} else if greeting.Era() == surface.Legacy && cursor.String() == `""` && r.result.Get("nextCursor").Equal(firstCursor) &&
			slices.EqualFunc(page, firstPage, func(a, b surface.Item) bool { return a.Hash == b.Hash }) {
			// This server writes "" for "no more", and reads it as "no cursor".
			return items, nil
		}
		for i := range page {
			page[i].Sent.Index = len(items) + i
			page[i] = page[i].Bounded()
			size += page[i].Size
		}
		if items = append(items, page...); len(items) > maxItems {
			return nil, fmt.Errorf("%s: more than the limit of %d items", l.method, maxItems)
		}
		if size > surface.MaxSurface {
			return items, nil // the whole list gets a stand-in, so the rest of it would change nothing
		}
		if cursor = r.result.Get("nextCursor"); cursor.Kind() <= tree.Null {
			return items, nil
		}
		if used[cursor.String()] {
			// Not shortened here, since redaction would miss half a secret.
			return nil, fmt.Errorf("%s: the cursor repeats, so the list never ends: %s", l.method, cursor)
		}
		used[cursor.String()] = true
		r = <-s.ask(ctx, l.method, pageParams(greeting, cursor))
	}
	return nil, fmt.Errorf("%s: more than the limit of %d pages", l.method, maxPages)
}
