package wrap

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
	"github.com/sentinel/sentinel/internal/hint"
)

// PlanWrap plans to put a proxy before each server of the project that dir belongs to.
func PlanWrap(dir string) (*Plan, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	if len(p.Servers) == 0 {
		return nil, hint.With(baseline.ErrNoServers, "add one to a client's config in the project, such as .mcp.json")
	}
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, err
	}
	pl, err := newPlanner(p)
	if err != nil {
		return nil, err
	}
	shared := pl.sharedProxies()
	if err := pl.moveBack(); err != nil {
		return nil, err
	}
	bare, err := pl.withoutWrappers()
	if err != nil {
		return nil, err
	}
	moved := pl.plan.Entries
	pl.plan.Entries = nil
	for _, d := range pl.configs {
		for _, e := range pl.entries(d) {
			pl.wrapEntry(e, bare.ServerAt(d.Name, e.node.At), shared[d].asWrapper())
		}
		pl.keepReach(shared[d], bare)
	}
	if err := pl.checkStillProxied(moved); err != nil {
		return nil, err
	}
	plan, err := pl.finish()
	if err != nil {
		return nil, err
	}
	if err := checkSameServers(bare, plan.result); err != nil {
		return nil, err
	}
	if plan.Changes != nil {
		plan.noteServing(lock)
	}
	return plan, nil
}

// withoutWrappers returns the project as it would be with no entry wrapped.
// That gives each server its name and launch, even if its wrapper is at fault.
func (pl *planner) withoutWrappers() (*project.Project, error) {
	drafts := project.Drafts{pl.settings}
	for _, d := range pl.configs {
		bare := new(*d)
		if err := pl.unwrapAll(bare); err != nil {
			return nil, err
		}
		drafts = append(drafts, bare)
	}
	return pl.project.WithDrafts(drafts)
}

// wrapEntry wraps the entry of s, or brings its wrapper up to date, or adds the reason why not to the plan.
// An entry with no wrapper takes its flags from inherited, which may be nil.
func (pl *planner) wrapEntry(e entry, s *project.Server, inherited *clients.Wrapper) {
	if s == nil || e.server.Disabled || e.server.IsProxyEntry() {
		return
	}
	trial := new(*e.file)
	bare := pl.reread(e, trial)
	if e.wrapper != nil {
		inherited = e.wrapper
		bare.unwrap()
		bare = pl.reread(e, trial)
	}
	err := pl.checkWrappable(*bare, s)
	if err == nil {
		err = pl.tryWrap(*bare, callFor(*bare, s, inherited))
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Source = e.server.Sources[0]
		pl.plan.Left = append(pl.plan.Left, refusal)
		return
	}
	if pl.reread(e, trial).node.Value.Equal(e.node.Value) {
		return // and its layout, which a formatter may have changed, stays too
	}
	*e.file = *trial
	pl.plan.Entries = append(pl.plan.Entries, Entry{Server: e.name, File: e.file.Name})
	pl.plan.noteEntry(*bare, s)
}

// checkWrappable refuses an entry that would stop working, or lose a setting, behind the proxy.
func (pl *planner) checkWrappable(e entry, s *project.Server) error {
	repository, _ := filepath.EvalSymlinks(pl.project.RepositoryRoot())
	isPluginRoot := func(ref vars.Reference) bool { return ref.Name == "CLAUDE_PLUGIN_ROOT" }
	switch key := signInKey(e.node); {
	case e.server.RunsProxy():
		return newRefusal(e.server, "it starts a proxy, which cannot run behind one",
			`remove it, or make it a plain "sentinel proxy" that only forwards variables`)
	case e.server.Problem != nil:
		return newRefusal(e.server, e.server.Problem.Error(), "mend the entry, or remove it")
	case !strings.HasPrefix(e.file.Path, repository+string(filepath.Separator)):
		return newRefusal(e.server, "its file is a link to one outside the repository", "replace the link with a copy")
	case e.node.At == "/mcp/serverCommand":
		return newRefusal(e.server, `it is a "serverCommand", which is no entry`, `declare it under "mcpServers"`)
	case slices.ContainsFunc(e.server.EnvReferences(), isPluginRoot):
		return newRefusal(e.server, "it belongs to a plugin, which runs in other projects than this one",
			"wrap the projects that use the plugin instead")
	case key != "" && s.Declared.URL != "" && s.Declared.OAuth.Issuer == "":
		return newRefusal(e.server, fmt.Sprintf("%q configures the client's sign-in, which the proxy cannot use", key),
			fmt.Sprintf(`give the server an "oauth" in %s, or remove %q if "sentinel login" works without it`,
				project.SettingsFile, key))
	default:
		return nil
	}
}

// signInKey returns a key by which an entry tells its client more about signing in than whether to, or "".
func signInKey(entry document.Node) string {
	for _, key := range []string{"oauth", "auth", "scopes", "oauth_resource", "authProviderType"} {
		value := entry.Get(key).Value
		if value.Kind() == tree.Object {
			value = value.With("enabled", nil)
		}
		saysNoMore := []string{"null", "true", "false", "{}", "[]", `"oauth"`, `"dynamic_discovery"`}
		if value != nil && !slices.Contains(saysNoMore, value.String()) {
			return key
		}
	}
	return ""
}

// tryWrap wraps an entry, and refuses the result unless it means the same and can be undone exactly.
func (pl *planner) tryWrap(e entry, call proxyCall) error {
	uneditable := newRefusal(e.server, "its entry cannot be edited in place, and put back exactly",
		"write it out plainly, with no alias, no empty value and no key that the client does not use")
	d := e.file
	text, others := d.Text, d.Root().Value.Put(e.node.At, tree.NewObject())
	e.wrap(call)
	wrapped := pl.reread(e, d)
	if wrapped == nil || wrapped.wrapper == nil || !d.Root().Value.Put(e.node.At, tree.NewObject()).Equal(others) {
		return uneditable
	}
	asLoaded := pl.project.ReadEntry(e.client, project.Source{}, clients.Entry{Name: e.name, Node: wrapped.node})
	if fault, ok := errors.AsType[*project.WrapperError](asLoaded.Problem); ok {
		return newRefusal(e.server, "once wrapped, its entry "+fault.Fault,
			`remove that, or move it into "env" if it is a variable`)
	}
	undone := new(*d)
	pl.reread(e, undone).unwrap()
	if asLoaded.Problem != nil || !asLoaded.Declared.Equal(e.server.Declared) || undone.Text != text {
		return uneditable
	}
	return nil
}
