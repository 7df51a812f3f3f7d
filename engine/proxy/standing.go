package proxy

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

type phase uint8

const (
	connecting phase = iota // what was approved is listed, and calls wait
	up
	down // nothing is listed, and calls are refused
)

// standing is what is known of one server at one time. It never changes.
type standing struct {
	*connection // nil unless it is up

	upstream *upstream
	settings *settings // of the View under which it was screened
	phase    phase
	checked  time.Time // when the reading of its lists began
	entries  []*entry
	refusal  *refusal // of the whole server

	whole     bool // more than its tools may be used
	resources bool // its concrete resources are locked
	declares  wire.Object
}

// entry is one item under the name by which the client knows it.
type entry struct {
	key
	standing   *standing
	item       surface.Item
	definition wire.Object    // to list
	ownName    jsontext.Value // by which the server knows it, if that differs
	mirror     wire.ParamHeaders
	shape      func() *policy.Shape // of a tool
	refusal    *refusal
}

type key struct {
	kind surface.Kind
	name string
}

func newStanding(u *upstream, terms *guard.View, screening guard.Selection) *standing {
	st := &standing{upstream: u, whole: !terms.Provisional(), resources: screening.Resources, declares: wire.ObjectOf(screening.Capabilities)}
	st.settings = u.session.newSettings(terms)
	if screening.Objection != nil {
		st.refusal = audited(u.name, *screening.Objection)
	}
	for _, v := range screening.Decisions {
		e := &entry{key: key{v.Kind, v.Name}, standing: st, item: v.Item, definition: wire.ObjectOf(v.Serve), refusal: withheld(u.name, v)}
		if screening.Prefix != "" && (v.Kind == surface.Tools || v.Kind == surface.Prompts) {
			e.name, e.ownName = screening.Prefix+v.Name, wire.Quote(v.Name)
			e.definition = e.definition.With("name", wire.Quote(e.name))
		}
		if v.Kind == surface.Tools {
			e.mirror = wire.ArgumentHeaders(v.Definition.Get("inputSchema"))
			e.shape = sync.OnceValue(func() *policy.Shape { return policy.ShapeOf(v.Definition.Get("inputSchema")) })
		}
		st.entries = append(st.entries, e)
	}
	slices.SortStableFunc(st.entries, func(a, b *entry) int { return a.item.Sent.Index - b.item.Sent.Index })
	return st
}

// become returns a standing of the same entries, with no connection.
func (st *standing) become(p phase, why *refusal) *standing {
	next := *st
	next.connection, next.phase, next.refusal, next.entries = nil, p, why, nil
	for _, e := range st.entries {
		moved := *e
		moved.standing = &next
		next.entries = append(next.entries, &moved)
	}
	return &next
}

// reconnecting lists what st did, so that a short absence does not change the client's list.
func (st *standing) reconnecting() *standing { return st.become(connecting, st.refusal) }

// failed returns the standing after an attempt that began at that time.
func (st *standing) failed(err error, began time.Time) *standing {
	why := unavailable(st.upstream.name)
	if barred, ok := errors.AsType[*guard.MismatchError](err); ok {
		why = unapproved(st.upstream.name, barred.Rule)
	} else if errors.Is(err, checkout.ErrWaiting) {
		why = awaitsReview(st.upstream.name)
	}
	next := st.become(down, why)
	next.checked = began
	return next
}

// owes reports whether a request made at that time must wait for a later standing.
func (st *standing) owes(asked time.Time) bool {
	if st.phase == connecting || st.phase == up && st.link.Err() != nil {
		return true
	}
	u := st.upstream
	u.mu.Lock()
	defer u.mu.Unlock()
	doubted := u.doubted
	if st.phase == down { // only an approval cuts its backoff short
		doubted = u.relocked
	}
	return st.checked.Before(doubted) && st.checked.Before(asked)
}

// stale reports whether a listing at that time has the server's lists read again.
func (st *standing) stale(asked time.Time) bool {
	return st.phase == up && asked.Sub(st.checked) > fresh
}

// open reports whether the server may be asked for more than its tools, if it declares this capability.
func (st *standing) open(capability string) bool {
	return st.whole && st.refusal == nil && st.declares.Has(capability)
}
