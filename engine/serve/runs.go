package serve

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
)

// run is a proxy's run, with the result of verifying its journal.
type run struct {
	ledger.Run
	Broken string `json:"broken,omitzero"` // where and how its journal is broken
	Hint   string `json:"hint,omitzero"`   // what to do about that
}

type runList struct {
	paging
	Runs []run `json:"runs"` // newest first
}

// listRuns is the view of all runs.
func listRuns(r *http.Request, i integrity) (runList, error) {
	const pageSize = 50
	runs, paging, err := pageOf(i.runs, pageSize, r.URL.Query())
	return runList{paging: paging, Runs: runs}, err
}

// runPage is one run, with a page of its spans.
type runPage struct {
	run
	OnlyDenied bool `json:"-"`
	paging
	Steps []runEvent `json:"events"`
}

type runEvent struct {
	ledger.Event
	Taint *ledger.Taint `json:"taint,omitzero"`
}

// showRun is the view of one run. It reads the journal again, but checks it against the anchors that the last
// verification found, because finding newer ones would mean reading the whole ledger.
func showRun(r *http.Request, i integrity) (runPage, error) {
	var page runPage
	const pageSize = 200
	at := slices.IndexFunc(i.runs, func(known run) bool { return known.ID == r.PathValue("id") })
	if at < 0 {
		return page, errNotFound
	}
	query := r.URL.Query()
	page.Run = i.runs[at].Run
	page.OnlyDenied = query.Has("denied")
	spans, err := page.Open(r.Context())
	defer spans.Release()
	if b, ok := errors.AsType[*chain.Broken](err); ok {
		page.Broken = b.Error()
		page.Hint = b.Hint
	} else if err != nil && page.Unavailable() == nil {
		return page, err
	}
	if page.State == ledger.Interrupted {
		// The run may instead have ended since the last verification, with an anchor that is not known yet.
		page.State = i.runs[at].State
	}
	listed := spans.Index
	if page.OnlyDenied {
		listed = slices.DeleteFunc(slices.Clone(listed), func(ref ledger.SpanRef) bool { return !ref.Denied })
	}
	if span := query.Get("span"); span != "" {
		id, _ := strconv.ParseUint(span, 10, 64) // an invalid id leads to the first page
		at := slices.IndexFunc(listed, func(ref ledger.SpanRef) bool { return uint64(ref.ID) == id })
		query.Set("page", strconv.Itoa(max(0, at)/pageSize+1))
		query.Del("span")
	}
	listed, page.paging, err = pageOf(listed, pageSize, query)
	if err != nil {
		return page, err
	}
	for _, ref := range listed {
		event, err := spans.Load(ref)
		if err != nil {
			return page, err
		}
		taint, err := ledger.TraceTaint(event, spans.Find)
		if err != nil {
			return page, err
		}
		page.Steps = append(page.Steps, runEvent{Event: event, Taint: taint})
	}
	return page, nil
}
