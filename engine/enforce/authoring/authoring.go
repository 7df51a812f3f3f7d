// Package authoring helps to write a project's policy, with no server running.
//
// [Draft] writes out the default policy for the locked tools, and [Save] adds it to the settings:
// that is "sentinel policy init". [Test] plays sequences of calls against the policy: that is "sentinel policy test".
package authoring

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// DefaultTestFile is what [Test] reads if it is given no file.
const DefaultTestFile = "sentinel.test.yaml"

// Draft returns a policy for a project's locked tools, as YAML.
func Draft(p *project.Project) (string, error) {
	tools, err := servedTools(p)
	if err != nil {
		return "", err
	}
	if len(tools) == 0 {
		return "", fmt.Errorf("%s has no tools to write a policy for", project.LockFile)
	}
	if p.Settings.SetsChannels() && p.Settings.Policy == nil {
		return draft.YAML(tools), nil
	}
	return draft.YAML(tools) + draft.ChannelsYAML(), nil
}

// Save appends a draft to the project's sentinel.yaml, unless that has a policy already.
func Save(p *project.Project, text string) error {
	if p.Settings.Policy != nil {
		return hint.New(p.Settings.PolicyFile()+" already has a policy",
			`run "sentinel policy init --dry-run" to see a new draft`)
	}
	return p.AppendSettings(text)
}

// TestResult is the result of one test of a policy.
type TestResult struct {
	File     string               `json:"file"`
	Name     string               `json:"name"`
	Failures []policy.TestFailure `json:"failures"`
}

// Test runs the tests in some files against a project's policy. If the project has a lock, each call must be to a
// locked tool, and is checked against that tool's schema.
func Test(p *project.Project, files ...string) ([]TestResult, error) {
	tools, err := servedTools(p)
	needsNoLock := errors.Is(err, baseline.ErrNoLock) && p.Settings.Policy != nil
	if err != nil && !needsNoLock {
		return nil, err
	}
	r := runner{policy: p.Settings.PolicyFor(tools), root: p.Root, tools: tools, isLocked: !needsNoLock}
	if r.policy == nil {
		return nil, errors.New(baseline.NoPolicy)
	}
	if len(files) == 0 {
		files = []string{defaultTestPath(p)}
	}
	var results []TestResult
	for _, file := range files {
		tests, err := project.ReadPolicyTests(file)
		if errors.Is(err, fs.ErrNotExist) {
			const example = "tests: [{name: reads, calls: [{tool: read_inbox, expect: allow}]}]"
			return nil, hint.With(err, "write tests such as: "+example)
		}
		if err != nil {
			return nil, err
		}
		for _, test := range tests {
			failures := r.run(test)
			results = append(results, TestResult{File: file, Name: test.Name, Failures: failures})
		}
	}
	return results, nil
}

// defaultTestPath returns the DefaultTestFile in the working directory, or else the one in the project's root.
func defaultTestPath(p *project.Project) string {
	if textfile.Exists(DefaultTestFile) {
		return DefaultTestFile
	}
	return filepath.Join(p.Root, DefaultTestFile)
}

// servedTools returns the locked tools that the proxy would serve, sorted by name.
func servedTools(p *project.Project) ([]draft.Tool, error) {
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, err
	}
	if lock == nil {
		return nil, baseline.ErrNoLock
	}
	return baseline.Baseline{Project: p, Lock: lock}.ServedTools(), nil
}
