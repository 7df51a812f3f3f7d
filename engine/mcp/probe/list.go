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
	capability string // with which a server declares that it has the list
}

var lists = []list{
	{kind: surface.Tools, method: listTools, capability: "tools"},
	{kind: surface.Prompts, method: listPrompts, capability: "prompts"},
	{kind: surface.ResourceTemplates, method: listTemplates, capability: "resources"},
	{kind: surface.Resources, method: listResources, capability: "resources"},
}

// declares reports whether the server's handshake has the capability for l.
func (s *session) declares(l list) bool {
	return slices.ContainsFunc(s.handshake.List(surface.Capabilities), func(capabilities surface.Item) bool {
		return capabilities.Definition.Get(l.capability).Kind() > tree.Null
	})
}

// readSurface returns the handshake together with the lists. Servers register tools while they start, so it reads the
// lists again if the server announces a change meanwhile.
func (s *session) readSurface(ctx context.Context, withResources bool) (surface.Surface, error) {
	var previous surface.Hash
	for range maxRounds {
		s.listChanged.Store(false)
		items, err := s.readLists(ctx, withResources)
		if err != nil {
			return surface.Surface{}, err
		}
		seen := s.handshake.WithItems(append(items, s.handshake.Items()...)).Bounded()
		root := seen.Root()
		if !s.listChanged.Load() || root == previous {
			return seen, nil
		}
		previous = root
	}
	return surface.Surface{}, fmt.Errorf("the lists were still changing after %d readings", maxRounds)
}

// readLists reads every list once. A plain probe also asks for the lists that the server does not declare, because some
// clients do. Those come last, since asking for one may crash the server.
func (s *session) readLists(ctx context.Context, withResources bool) ([]surface.Item, error) {
	var required, undeclared []list
	for _, l := range lists {
		if l.kind == surface.Resources && !withResources {
			continue
		}
		if l.kind == surface.Tools || s.declares(l) {
			required = append(required, l)
		} else if s.client == nil {
			undeclared = append(undeclared, l)
		}
	}
	var items []surface.Item
	for _, l := range required {
		listed, err := s.readRequired(ctx, l)
		if err != nil {
			return nil, err
		}
		items = append(items, listed...)
	}
	for _, l := range undeclared {
		listed, err := s.readUndeclared(ctx, l)
		if err != nil {
			return nil, err
		}
		items = append(items, listed...)
	}
	return items, nil
}

// readRequired reads a list for which the server must answer. Only declared tools must also exist: many servers
// declare resources, for example, and have no handler for templates.
func (s *session) readRequired(ctx context.Context, l list) ([]surface.Item, error) {
	first := <-s.sendList(ctx, l.method, nil)
	mustExist := l.kind == surface.Tools && s.declares(l)
	if isMethodNotFound(first.err) && !mustExist {
		return nil, nil
	}
	return s.readPages(ctx, l, first)
}

// readUndeclared reads a list that the server may decline or ignore.
func (s *session) readUndeclared(ctx context.Context, l list) ([]surface.Item, error) {
	first, answered := s.awaitUndeclared(ctx, l)
	declined := ctx.Err() == nil && s.isDeclined(first.err)
	if !answered || declined {
		return nil, nil
	}
	return s.readPages(ctx, l, first)
}

// awaitUndeclared asks for the first page of a list that the server may ignore. Silence counts as ignoring only once
// the server has answered a later request, since until then it may be busy.
func (s *session) awaitUndeclared(ctx context.Context, l list) (first reply, answered bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := s.sendList(ctx, l.method, nil)
	silent := time.After(silenceTimeout)
	var (
		laterReplies <-chan reply
		ignored      <-chan time.Time
	)
	for {
		select {
		case r := <-replies:
			return r, true
		case <-silent:
			laterReplies = s.sendList(ctx, listTools, nil)
		case r := <-laterReplies:
			if r.err != nil && !s.isDeclined(r.err) {
				return r, true
			}
			ignored = time.After(2 * silenceTimeout)
		case <-ignored:
			return reply{}, false
		}
	}
}

// isDeclined reports whether err means "there is no such list", as opposed to a failure, which may hide one. A crash or
// an unusual HTTP status means that only from a server that met server/discover in the same way.
func (s *session) isDeclined(err error) bool {
	if status, ok := errors.AsType[*wire.StatusError](err); ok {
		return hasStatus(s.discoverErr, status.Code) || hasStatus(err,
			http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented)
	}
	if errors.As(err, new(*wire.ExitError)) {
		return errors.As(s.discoverErr, new(*wire.ExitError))
	}
	return isRefusal(err) || errors.Is(err, wire.ErrNoResponse) || errors.Is(err, errNotObject)
}

// page is the answer to one request for a list.
type page struct {
	items []surface.Item
	next  *tree.Value // the cursor of the next page
}

func (p page) equal(other page) bool {
	sameHash := func(a, b surface.Item) bool { return a.Hash == b.Hash }
	return p.next.Equal(other.next) && slices.EqualFunc(p.items, other.items, sameHash)
}

// readPages reads a list to its end, starting from r, the reply to its first request.
func (s *session) readPages(ctx context.Context, l list, r reply) ([]surface.Item, error) {
	var (
		items  []surface.Item
		size   int
		first  page
		cursor *tree.Value // with which r was asked for
	)
	usedCursors := map[string]bool{}
	for range maxPages {
		current, err := s.pageOf(l, r)
		if err != nil {
			return nil, err
		}
		if cursor == nil {
			first = current
		} else if s.handshake.Era() == surface.Legacy && cursor.String() == `""` && current.equal(first) {
			// This server writes "" for "no more", and reads it as "no cursor".
			return items, nil
		}
		for i, item := range current.items {
			item.Sent.Index = len(items)
			item = item.Bounded()
			current.items[i] = item // so that first keeps nothing oversize alive
			items = append(items, item)
			size += item.Size
		}
		if len(items) > maxItems {
			return nil, fmt.Errorf("%s: more than the limit of %d items", l.method, maxItems)
		}
		if size > surface.MaxSurface {
			return items, nil // the whole list gets a stand-in, so the rest of it would change nothing
		}
		cursor = current.next
		if cursor.Kind() <= tree.Null {
			return items, nil
		}
		if usedCursors[cursor.String()] {
			// The cursor is not shortened here, since redaction would miss half a secret.
			return nil, fmt.Errorf("%s: the cursor repeats, so the list never ends: %s", l.method, cursor)
		}
		usedCursors[cursor.String()] = true
		r = <-s.sendList(ctx, l.method, cursor)
	}
	return nil, fmt.Errorf("%s: more than the limit of %d pages", l.method, maxPages)
}

// pageOf reads one reply. A result without its array of tools is an error, and not a server that has none.
func (s *session) pageOf(l list, r reply) (page, error) {
	if r.err != nil {
		return page{}, r.err
	}
	items, err := r.items(l.kind)
	if err != nil {
		return page{}, fmt.Errorf("%s: %w", l.method, err)
	}
	array := r.result.Get(string(l.kind))
	missing := array == nil || array.Kind() == tree.Null && s.declares(l)
	if l.kind == surface.Tools && missing {
		return page{}, fmt.Errorf("%s: the result has no %q", l.method, l.kind)
	}
	return page{items: items, next: r.result.Get("nextCursor")}, nil
}
