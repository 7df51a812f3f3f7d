package serve

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/internal/chain"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/policy"
	"github.com/sentinel/sentinel/engine/ledger"
)

type run struct {
	ledger.Run
	Broken string `json:"broken,omitzero"` // where and how its journal is
}

type runList struct {
	paging
	Runs []run `json:"runs"` // newest first
}

func listRuns(r *http.Request, i integrity) (l runList, err error) {
	const pageSize = 50
	l.Runs, l.paging, err = pageOf(i.runs, pageSize, r.URL.Query())
	return l, err
}

// timeline is one run, with a page of its spans.
type timeline struct {
	run
	OnlyDenied bool `json:"-"`
	paging
	Steps []step `json:"events"`
}

type step struct {
	ledger.Event
	Taint *taint `json:"taint,omitzero"`
}

// taint is what the agent had read before a rule objected to its call.
type taint struct {
	Source ledger.Event  `json:"source"`
	Call   *ledger.Event `json:"call,omitzero"` // of which Source is the result
}

// showRun reads the journal afresh, and holds it to the anchors of the last verification: to find newer ones is to walk the ledger.
func showRun(r *http.Request, i integrity) (t timeline, _ error) {
	const pageSize = 200
	at := slices.IndexFunc(i.runs, func(known run) bool { return known.ID == r.PathValue("id") })
	if at < 0 {
		return t, errNotFound
	}
	query := r.URL.Query()
	t.Run, t.OnlyDenied = i.runs[at].Run, query.Has("denied")
	all, err := t.Events()
	if b, ok := errors.AsType[*chain.Broken](err); ok {
		t.Broken = b.Error()
	} else if err != nil && t.State != ledger.Pruned {
		return t, err
	}
	if t.State == ledger.Interrupted { // it may as well have ended, with an anchor that is not known yet
		t.State = i.runs[at].State
	}
	listed := slices.DeleteFunc(slices.Clone(all), func(e ledger.Event) bool { return t.OnlyDenied && e.Outcome != policy.Deny })
	if span := query.Get("span"); span != "" {
		at := slices.IndexFunc(listed, func(e ledger.Event) bool { return strconv.FormatUint(uint64(e.ID), 10) == span })
		query.Set("page", strconv.Itoa(max(0, at)/pageSize+1))
		query.Del("span")
	}
	listed, t.paging, err = pageOf(listed, pageSize, query)
	for _, e := range listed {
		t.Steps = append(t.Steps, step{e, trace(all, e)})
	}
	return t, err
}

func trace(all []ledger.Event, decision ledger.Event) *taint {
	source := spanOf(all, decision.TaintedBy)
	if source == nil || decision.Matches == nil {
		return nil
	}
	return &taint{*source, spanOf(all, source.Of)}
}

func spanOf(all []ledger.Event, id evidence.SpanID) *ledger.Event {
	i, ok := slices.BinarySearchFunc(all, id, func(e ledger.Event, id evidence.SpanID) int { return cmp.Compare(e.ID, id) })
	if !ok || id == 0 {
		return nil
	}
	return &all[i]
}
