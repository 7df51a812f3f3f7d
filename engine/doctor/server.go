package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// Server is one server as one client reaches it.
type Server struct {
	Name     string      `json:"name"`
	File     string      `json:"file,omitempty"`
	Via      project.Via `json:"via"`
	Status   Status      `json:"status"`
	Seen     time.Time   `json:"seen,omitzero"`      // when a proxy reported the status, if one did
	Withheld []string    `json:"withheld,omitempty"` // the paths of the items that wait for review
}

// Status says what the proxy does with a server.
type Status string

// The statuses of a server.
const (
	Served      Status = "served"
	Withheld    Status = "withheld" // in whole or in part
	Down        Status = "down"
	Unseen      Status = "unseen" // no proxy has checked it since the project's files last changed
	Unprotected Status = "unprotected"
)

// checkServer takes the ID of the route's client, or "" if it has none.
func (e *examination) checkServer(client string, route project.Route) Server {
	s := Server{Name: route.Server.Name, File: route.Source.File, Via: route.Via, Status: Withheld}
	approved := e.checkApproval(s.Name)
	switch {
	case !route.IsProxied():
		s.Status = Unprotected
	case approved:
		e.addReports(&s, client, route.Server)
	}
	return s
}

// checkApproval reports whether the lock lets the proxy start a server and serve it.
func (e *examination) checkApproval(name string) bool {
	if e.view == nil || e.view.Provisional() {
		return false // one problem stands for all servers
	}
	server := e.view.Project.Server(name)
	if server == nil || server.Disabled {
		return false // it came with a checkout, which is a problem already
	}
	if server.Problem != nil {
		e.problem(cmp.Or(hint.Of(server.Problem), "correct its entry in "+server.Sources[0].File),
			"the server %q cannot be started: %v", name, server.Problem)
		return false
	}
	if f := baseline.LaunchMismatch(e.view.Lock, name, server.Launch); f != nil {
		e.problem(runApprove, "the server %q is not approved: %s (%s)", name, f.Message, f.Rule)
		return false
	}
	if f := e.view.SelectLocked(name).Objection; f != nil {
		e.problem(runApprove, "the server %q is refused: %s at %s: %s", name, f.Rule, f.Path, f.Message)
		return false
	}
	for _, f := range e.view.NameCollisions() {
		if f.Server == name && e.project.SharesProxy(server) {
			e.problem("rename the tools of one, or wrap each in place", "%s", f.Message)
			return false
		}
	}
	return true
}

// addReports gives a server the status that the proxies have found.
func (e *examination) addReports(s *Server, client string, server *project.Server) {
	items := e.withheldItems(s.Name)
	reports := slices.DeleteFunc(e.reportsSinceEditOf(server.Sources), func(r health.Report) bool {
		return !slices.Contains(r.Servers, s.Name)
	})
	if len(reports) == 0 {
		s.Status = Unseen
		if items != nil {
			s.Status, s.Withheld = Withheld, items
			e.problem(runApprove, "the server %q has definitions withheld that nobody has approved", s.Name)
		}
		return
	}
	own := reports[max(0, slices.IndexFunc(reports, func(r health.Report) bool { return r.Client == client }))]
	s.Status, s.Seen = Served, own.Time
	// A failure to start may be due to one client's environment. A changed definition concerns every client.
	changes := slices.DeleteFunc(slices.Clone(reports[0].Problems), func(p health.Problem) bool {
		return p.Kind != health.Withheld
	})
	for _, p := range slices.Concat(own.Problems, changes) {
		if p.Server != s.Name || p.Kind == health.PolicyTypo {
			continue
		}
		e.problem(p.Remedy, "%s", p.Cause)
		if p.Kind == health.ServerDown {
			s.Status = Down
		} else {
			s.Status, s.Withheld = Withheld, items
		}
	}
}

// reportsSinceEditOf returns the reports that no edit of the lock, the settings or these configs has outdated.
func (e *examination) reportsSinceEditOf(sources []project.Source) []health.Report {
	files := append(project.SettingsFiles(e.Project), project.LockFile)
	for _, source := range sources {
		if !source.External {
			files = append(files, source.File)
		}
	}
	var edited time.Time
	for _, file := range files {
		info, err := os.Stat(filepath.Join(e.Project, file))
		if err == nil && info.ModTime().After(edited) {
			edited = info.ModTime()
		}
	}
	isOutdated := func(r health.Report) bool { return r.Time.Before(edited) && !r.IsLive() }
	return slices.DeleteFunc(slices.Clone(e.reports), isOutdated)
}

// withheldItems returns the paths of the definitions that a proxy has kept for review, and that the lock still lacks.
func (e *examination) withheldItems(name string) []string {
	entry := e.view.Lock.Servers[name]
	var paths []string
	for _, item := range guard.LocalStateOf(e.state, e.Project).Withheld(name).Items() {
		if !baseline.HasDefinition(entry.Surface, item) && !baseline.HasDefinition(entry.AtRuntime, item) {
			paths = append(paths, string(item.Path()))
		}
	}
	return paths
}
