package serve_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/rules"
)

type shown struct {
	Findings []struct {
		Seq  uint64 `json:"seq"`
		Rule string `json:"rule"`
		New  string `json:"new"`
	} `json:"findings"`
}

type profile struct {
	Open    shown `json:"open"`
	History []struct {
		Shown shown `json:"shown"`
	} `json:"history"`
}

func profileOf(t *testing.T, s site, subject monitor.Subject) (p profile) {
	check(t, json.Unmarshal([]byte(s.get(t, "/api/servers/"+subject.ID(), http.StatusOK)), &p))
	return p
}

func TestASecondEditShowsItsDiff(t *testing.T) {
	for _, rule := range []rules.ID{rules.Reworded, rules.Exfiltration} {
		check(t, emptyState(t).Append(t.Context(),
			probed(honest, 1),
			probed(honest, 2), found(honest, rule, "Lists notes.", "Lists all notes."),
			probed(honest, 3), found(honest, rule, "Lists notes.", "Lists old notes."),
		))
		latest := profileOf(t, listen(t, nil), honest).History[0].Shown.Findings
		if len(latest) != 1 || latest[0].New != "Lists old notes." {
			t.Errorf("%s: the latest change shows %+v", rule, latest)
		}
	}
}

func TestAnOpenFindingLinksToItsOwnEntry(t *testing.T) {
	audited := found(honest, rules.Exfiltration, "", "")
	audited.Audit = true
	check(t, emptyState(t).Append(t.Context(),
		probed(honest, 1), audited, found(honest, rules.Exfiltration, "a", "b"), found(honest, rules.Reworded, "a", "b"),
	))
	s := listen(t, nil)
	open := profileOf(t, s, honest).Open.Findings
	if len(open) != 2 {
		t.Fatalf("the open findings are %+v", open)
	}
	for _, f := range open {
		contains(t, s.get(t, fmt.Sprint("/api/ledger/", f.Seq), http.StatusOK), f.Rule)
	}
}

func TestARemovedServerKeepsItsLastVerdict(t *testing.T) {
	check(t, emptyState(t).Append(t.Context(),
		probed(alias, 1), probed(alias, 2), found(alias, rules.Exfiltration, "a", "b"),
		evidence.Approval{Project: alias.Project, Server: alias.Name},
	))
	s := listen(t, nil)
	for _, path := range []string{"/servers", "/servers/" + alias.ID()} {
		contains(t, s.get(t, path, http.StatusOK), `removed</bdi></span> <span class="tag dangerous">`)
		contains(t, s.get(t, "/api"+path, http.StatusOK), `"status": "removed"`, `"verdict": "dangerous"`)
	}
	answer, _ := connect(t, overStdio(t), "2025-11-25").ask(t, map[string]any{"server": alias.ID()})
	contains(t, strings.ReplaceAll(answer, " ", ""), `"status":"removed"`, `"verdict":"dangerous"`, `"event":"removed"`)
}
