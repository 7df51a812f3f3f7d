// Package doctor says whether a project's clients are protected on this machine, and what to do where they are not.
//
// [Examine] starts no server. It reads the project through the proxy's own guard, so that the two agree, and takes
// the rest from what proxies and hooks have left in the state directory.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Diagnosis is what [Examine] found. Its text may come from a config or a server.
type Diagnosis struct {
	Project    string    `json:"project"`
	Program    string    `json:"program"` // what a client starts as "sentinel", or "" if PATH has none
	Policy     Policy    `json:"policy"`
	PolicyFile string    `json:"policyFile,omitempty"` // that has the project's own policy
	Clients    []Client  `json:"clients"`
	Requests   []Request `json:"requests"`
	Problems   []Problem `json:"problems"`
	NotChecked []string  `json:"notChecked"`
}

// Policy says which policy is in force.
type Policy string

// The policies.
const (
	OwnPolicy     Policy = "own"
	DefaultPolicy Policy = "default"
	NoPolicy      Policy = "none"
	UnknownPolicy Policy = "unknown" // the project cannot be read
)

// Problem is something that is unprotected or broken.
type Problem struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

// Request is a call that waits for "sentinel policy allow".
type Request struct {
	ID      string `json:"id"`
	Server  string `json:"server"`
	Tool    string `json:"tool"`
	Summary string `json:"summary"` // the action, and the value that was objected to
}

const (
	runApprove = `run "sentinel approve"`
	runWrap    = `run "sentinel wrap"`
)

// examination is one run of Examine.
type examination struct {
	Diagnosis
	state   state.Dir
	project *project.Project // as its files are; nil if they cannot be read
	view    *guard.View      // as a proxy would enforce it; nil if a proxy would serve nothing
	reports []health.Report  // the latest first
}

// Examine looks at the project that dir belongs to, and at the extra config files.
func Examine(dir string, stateDir state.Dir, configs []string) (*Diagnosis, error) {
	root, err := project.FindRoot(dir)
	if root == "" { // otherwise loading the project meets the same error
		return nil, err
	}
	e := &examination{Diagnosis: Diagnosis{Project: root, Policy: UnknownPolicy}, state: stateDir}
	e.checkProgram()
	e.load(configs)
	e.readState()
	if e.view != nil {
		e.checkPolicy()
		e.checkFailedLoads()
	}
	e.checkClients()
	e.notChecked(`what the servers declare now, which "sentinel verify" checks`)
	if len(configs) == 0 {
		e.notChecked("servers in user-level configs, unless --config names them")
	}
	return &e.Diagnosis, nil
}

// problem adds a problem, unless another client has had the same one.
func (e *examination) problem(remedy, format string, args ...any) {
	p := Problem{Cause: fmt.Sprintf(format, args...), Remedy: remedy}
	if !slices.ContainsFunc(e.Problems, func(other Problem) bool { return other.Cause == p.Cause }) {
		e.Problems = append(e.Problems, p)
	}
}

func (e *examination) notChecked(format string, args ...any) {
	e.NotChecked = append(e.NotChecked, fmt.Sprintf(format, args...))
}

func (e *examination) checkProgram() {
	path, err := exec.LookPath("sentinel")
	if err != nil {
		e.problem("add its directory to the PATH with which the clients start",
			`"sentinel" is not on PATH, so no client can start the proxy or a hook`)
		return
	}
	e.Program = path
	self, _ := os.Executable() // a file that cannot be found is the same as no other
	own, _ := os.Stat(self)
	found, _ := os.Stat(path)
	if !os.SameFile(own, found) {
		e.notChecked("%s, which is another file than the one that is running", path)
	}
}

func (e *examination) load(configs []string) {
	var err error
	e.project, err = project.LoadRoot(e.Project, configs...)
	if err != nil {
		e.problem(cmp.Or(hint.Of(err), "correct that file"), "a proxy that starts now serves nothing: %v", err)
		e.notChecked("the servers and the policy, until the project can be read")
		return
	}
	g, err := guard.New(e.Project, guard.Options{State: e.state, Configs: configs, Log: slog.New(slog.DiscardHandler)})
	switch {
	case errors.Is(err, baseline.ErrNoServers):
		e.problem("add one to a client's config, such as .mcp.json, or name the project with -C", "%v", err)
	case err != nil:
		e.problem(cmp.Or(hint.Of(err), "correct that file"), "a proxy that starts now serves nothing: %v", err)
	default:
		e.view = g.View()
	}
}

// readState reads what the proxies have left.
func (e *examination) readState() {
	var reportErr error
	e.reports, reportErr = health.Open(e.state, e.Project).Reports()
	requests, requestErr := answers.Open(e.state, e.Project).Requests()
	for _, r := range requests {
		summary, _, _ := strings.Cut(r.Question, "\n")
		if len(r.Objections) > 0 && r.Objections[0].Value != "" {
			summary += " " + r.Objections[0].Value
		}
		e.Requests = append(e.Requests, Request{ID: r.ID, Server: r.Server, Tool: r.Tool, Summary: summary})
	}
	if err := cmp.Or(reportErr, requestErr); err != nil {
		e.problem("make the state directory readable, or remove a damaged file from it", "%v", err)
	}
}

// checkPolicy checks the lock and the settings that hold for all clients.
func (e *examination) checkPolicy() {
	switch {
	case e.view.Project.Settings.Policy != nil:
		e.Policy = OwnPolicy
		e.PolicyFile = e.view.Project.Settings.PolicyFile()
	case e.view.Policy() != nil:
		e.Policy = DefaultPolicy
	default:
		e.Policy = NoPolicy
	}
	if e.view.Provisional() {
		e.problem(runApprove, "there is no %s, so nobody has approved the servers", project.LockFile)
	}
	for _, note := range e.view.PendingChanges() {
		e.problem(checkout.Advice, "%s", note.Message)
	}
	for _, typo := range e.view.Typos() {
		e.problem(typo.Remedy, "%s", typo.Cause)
	}
	for _, source := range e.project.MonitorProxies {
		e.problem("remove that flag", "%s starts the proxy with --monitor, so the policy is not enforced", source.File)
	}
}

// checkFailedLoads reports the proxies that could not load a project which doctor can. Their entries are at fault.
func (e *examination) checkFailedLoads() {
	sources := append(slices.Clone(e.project.Proxies), project.Source{File: "."}) // a broken file may have been deleted
	for _, server := range e.project.Servers {
		sources = append(sources, server.Sources...)
	}
	for _, r := range e.reportsSinceEditOf(sources) {
		for _, p := range r.Problems {
			if p.Kind == health.ConfigBroken {
				e.problem(p.Remedy, "a proxy has reported that %s", p.Cause)
			}
		}
	}
}
