package serve

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
)

type run struct {
	ledger.Run
	Broken string `json:"broken,omitzero"` // where and how its journal is
	Hint   string `json:"hint,omitzero"`   // what to do about that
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
	Taint *ledger.Taint `json:"taint,omitzero"`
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
	spans, err := t.Open(r.Context())
	defer spans.Release()
	if b, ok := errors.AsType[*chain.Broken](err); ok {
		t.Broken, t.Hint = b.Error(), b.Hint
	} else if err != nil && t.Unavailable() == nil {
		return t, err
	}
	if t.State == ledger.Interrupted { // it may as well have ended, with an anchor that is not known yet
		t.State = i.runs[at].State
	}
	listed := spans.Index
	if t.OnlyDenied {
		listed = slices.DeleteFunc(slices.Clone(listed), func(ref ledger.SpanRef) bool { return !ref.Denied })
	}
	if span := query.Get("span"); span != "" {
		id, _ := strconv.ParseUint(span, 10, 64) // what is no id leads to the first page
		at := slices.IndexFunc(listed, func(ref ledger.SpanRef) bool { return uint64(ref.ID) == id })
		query.Set("page", strconv.Itoa(max(0, at)/pageSize+1))
		query.Del("span")
	}
	listed, t.paging, err = pageOf(listed, pageSize, query)
	if err != nil {
		return t, err
	}
	for _, ref := range listed {
		event, err := spans.Load(ref)
		if err != nil {
			return t, err
		}
		taint, err := ledger.TraceTaint(event, spans.Find)
		if err != nil {
			return t, err
		}
		t.Steps = append(t.Steps, step{event, taint})
	}
	return t, nil
}
