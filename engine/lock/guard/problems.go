package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// This file words what is wrong with the project's files, for the proxy's client and for doctor.

// lockError is a failure to read a lock. Its message may quote what a server wrote.
type lockError struct{ error }

func (e lockError) Unwrap() error { return e.error }

// StartError returns why the project has not been loaded so far, or nil. See [Options.AwaitRepair].
func (g *Guard) StartError() error {
	if s := g.snapshot.Load(); s.view.empty {
		return s.loadErr
	}
	return nil
}

// LoadProblem returns why the files are not in force as they are now, or nil.
func (g *Guard) LoadProblem() *health.Problem {
	s := g.snapshot.Load()
	if s.loadErr == nil {
		return nil
	}
	cause := health.Quote(s.loadErr.Error())
	if _, ok := errors.AsType[lockError](s.loadErr); ok {
		cause = "the lock cannot be read"
	}
	effect := "the last good lock and policy stay in force"
	if s.view.empty {
		effect = "no tool is served"
	}
	return &health.Problem{
		Kind:   health.ConfigBroken,
		Cause:  effect + ": " + cause,
		Remedy: health.Quote(cmp.Or(hint.Of(s.loadErr), "correct that file")),
	}
}

// Typos returns the [View.Gaps] that look like mistakes, and that concern the view's servers.
func (v *View) Typos() []health.Problem {
	gaps := v.Gaps()
	anyLeftOut := slices.ContainsFunc(gaps, v.leavesToolOut)
	var typos []health.Problem
	for _, gap := range gaps {
		message, resembles := suggest.Cut(gap.Message) // a suggestion repeats a server's names
		var isTypo bool
		switch {
		case gap.Server != "" && v.only != "" && gap.Server != v.only:
		case gap.Rule == rules.VoidFilter:
			isTypo = true
		case gap.Rule == rules.IdleSetting:
			isTypo = resembles
		case gap.Rule == rules.PolicyGap && gap.Server != "":
			isTypo = !v.leavesToolOut(gap)
		case gap.Rule == rules.PolicyGap: // a policy that projects share names tools that this one lacks
			isTypo = (resembles || anyLeftOut) && !v.locksTool(toolOf(gap))
		}
		if !isTypo {
			continue
		}
		if gap.Rule == rules.PolicyGap {
			message = toolOf(gap) + ": " + message
		}
		typos = append(typos, health.Problem{
			Kind:   health.PolicyTypo,
			Server: gap.Server,
			Cause:  health.Quote(fmt.Sprintf("%s: line %d: %s", gap.File, gap.Line, message)),
			Remedy: `correct that line, for which "sentinel verify" lists the known names`,
		})
	}
	return typos
}

func toolOf(gap finding.Finding) string { return tree.Pointer(gap.Path).Last() }

// leavesToolOut reports whether a gap is a tool that the policy does not name, which may be on purpose.
func (v *View) leavesToolOut(gap finding.Finding) bool {
	return gap.Rule == rules.PolicyGap && gap.Server != "" &&
		v.Project.Settings.Policy.Tool(gap.Server, toolOf(gap)) == nil
}

// locksTool reports whether a name in the policy is that of a locked tool, even one that a filter keeps out.
func (v *View) locksTool(name string) bool {
	for _, server := range v.Project.Servers {
		for _, tool := range v.Lock.Servers[server.Name].Surface.List(surface.Tools) {
			served := server.Exposure.Prefix + tool.Name
			if name == served || name == policy.QualifiedName(server.Name, served) {
				return true
			}
		}
	}
	return false
}
