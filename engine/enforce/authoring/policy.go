// Package authoring drafts a project's policy, and tests it with no server.
package authoring

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// TrialFile is where Try looks if it is given no file.
const TrialFile = "sentinel.test.yaml"

// Policy is that of one project, which need not have one yet.
type Policy struct{ project *project.Project }

// Open reads the project that dir belongs to, and the extra config files.
func Open(dir string, configs ...string) (*Policy, error) {
	p, err := project.Load(dir, configs...)
	return &Policy{p}, err
}

// served returns the locked tools that the proxy would serve.
func (p *Policy) served() ([]baseline.ServedTool, error) {
	lock, err := baseline.ReadLock(p.project)
	if lock == nil {
		return nil, cmp.Or(err, baseline.ErrNoLock)
	}
	return baseline.Baseline{Project: p.project, Lock: lock}.ServedTools(), nil
}

// Draft returns a policy for the locked tools, as YAML.
func (p *Policy) Draft() (string, error) {
	tools, err := p.served()
	if err != nil {
		return "", err
	}
	if len(tools) == 0 {
		return "", fmt.Errorf("%s has no tools to write a policy for", project.LockFile)
	}
	// A contested name is not served.
	return draftPolicy(slices.CompactFunc(tools, func(a, b baseline.ServedTool) bool { return a.Name == b.Name })), nil
}

// Add appends a draft to sentinel.yaml.
func (p *Policy) Add(draft string) error {
	if p.project.Settings.Policy != nil {
		return hint.New(project.SettingsFile+" already has a policy", `run "sentinel policy init --dry-run" to see a new draft`)
	}
	return p.project.AppendSettings(draft)
}

// Tried is how one test of the policy went.
type Tried struct {
	File   string               `json:"file"`
	Name   string               `json:"name"`
	Misses []policy.TestFailure `json:"failures"`
}

// Try runs the tests in some files. With a lock, calls are held to its tools.
func (p *Policy) Try(files ...string) (results []Tried, _ error) {
	written := p.project.Settings.Policy
	if written == nil {
		return nil, hint.New("there is no policy: "+project.SettingsFile+` has no "tools"`, `run "sentinel policy init"`)
	}
	shapes, err := p.shapes()
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		if files = []string{TrialFile}; !textfile.Exists(TrialFile) {
			files[0] = filepath.Join(p.project.Root, TrialFile)
		}
	}
	for _, file := range files {
		trials, err := project.ReadPolicyTests(file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, hint.With(err, "write tests such as: tests: [{name: reads, calls: [{tool: read_inbox, expect: allow}]}]")
		} else if err != nil {
			return nil, err
		}
		for _, trial := range trials {
			results = append(results, Tried{file, trial.Name, runTest(written, trial, shapes)})
		}
	}
	return results, nil
}

// shapes is nil without a lock.
func (p *Policy) shapes() (map[string]*policy.Shape, error) {
	tools, err := p.served()
	if errors.Is(err, baseline.ErrNoLock) {
		return nil, nil //nolint:nilnil // as above
	}
	shapes := map[string]*policy.Shape{}
	for _, t := range tools {
		shapes[t.Name] = t.Shape()
	}
	return shapes, err
}
