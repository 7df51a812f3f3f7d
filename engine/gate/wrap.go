package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
)

// Wrap plans to put the project's servers behind the proxy. It starts and writes nothing.
func (g *Gate) Wrap() (*project.Plan, error) {
	if len(g.project.Servers) == 0 {
		return nil, hint.New("no MCP server is configured here", "add one to a client's config in the project, such as .mcp.json")
	}
	lock, err := g.lock()
	if err != nil {
		return nil, err
	}
	plan, err := g.project.Wrap()
	if err == nil && plan.Changes != nil {
		plan.Notes = slices.Concat(plan.Notes, unserved(plan.Result, lock), published(plan))
	}
	return plan, err
}

// published names the servers that leave a private file for one that is committed.
func published(plan *project.Plan) (notes []string) {
	ignored := func(file string) bool {
		_, err := git(plan.Result.Root, "check-ignore", "--quiet", "--", file)
		return err == nil
	}
	for _, m := range plan.Moves {
		if ignored(m.File) && !ignored(project.SettingsFile) {
			notes = append(notes, fmt.Sprintf("git ignores %s but not %s, which gets its entry for %s: read that before you commit it", m.File, project.SettingsFile, m.Server))
		}
	}
	return notes
}

// Unwrap plans to give the servers back to their clients. It starts and writes nothing.
func (g *Gate) Unwrap() (*project.Plan, error) { return g.project.Unwrap() }

// unserved says what the proxy will withhold that clients have had so far.
func unserved(p *project.Project, lock *lockfile.Lock) (notes []string) {
	if lock == nil {
		return []string{"there is no " + project.LockFile + `: run "sentinel approve" to give the proxy one`}
	}
	owners := map[string]string{}
	for _, s := range p.Servers {
		if s.Disabled {
			continue
		}
		if identity(lock, s.Name, s.Launch) != nil {
			notes = append(notes, fmt.Sprintf(`the proxy will not start %s until you run "sentinel approve"`, s.Name))
		}
		for _, tool := range lock.Servers[s.Name].Surface.List(surface.Tools) {
			switch name := s.Exposure.Prefix + tool.Name; {
			case !s.Exposure.Serves(tool.Name):
			case owners[name] == "" || owners[name] == s.Name:
				owners[name] = s.Name
			default:
				notes = append(notes, fmt.Sprintf(`%s and %s both have the tool %s, so the proxy serves neither: give one a "prefix" in %s`, owners[name], s.Name, name, project.SettingsFile))
			}
		}
	}
	return notes
}

// Preview returns the lines that a change takes out and puts in, safe to show.
// It gives no context, since a config's other settings may be secret.
func Preview(c project.Change) (string, error) {
	diff, err := udiff.ToUnified(c.File, c.File, string(c.Old), udiff.Lines(string(c.Old), string(c.New)), 0)
	var shown strings.Builder
	for line := range strings.Lines(diff) {
		line = redact.Replace("", strings.TrimRight(line, "\r\n"), func(secret string, _ redact.Class) string {
			if strings.ContainsAny(secret, "{}") { // a variable, or the end of one
				return secret
			}
			return "${<secret>}"
		})
		shown.WriteString(visible.Line(strings.ReplaceAll(line, "\t", "    ")) + "\n")
	}
	return shown.String(), err
}
