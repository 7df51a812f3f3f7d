package commands_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"
)

// TestWorkflows runs the shell of the action and of the examples, as a runner
// would. The step with a given id is the script $WORK/steps/ID.
func TestWorkflows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the workflows run on Linux")
	}
	steps := workflowSteps(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "testdata", "workflows"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			err := os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("..", "testdata", "script", "fixtures")))
			at := func(name string) string { return filepath.Join(env.WorkDir, name) }
			const gitConfig = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
			const scriptHeader = "#!/usr/bin/env bash\nset -eo pipefail\n"
			err = errors.Join(err, os.Mkdir(at("steps"), 0o700), os.Mkdir(at("temp"), 0o700),
				os.WriteFile(at("gitconfig"), []byte(gitConfig), 0o600))
			for id, script := range steps {
				err = errors.Join(err, os.WriteFile(at("steps/"+id), []byte(scriptHeader+script), 0o700))
			}
			env.Vars = append(env.Vars,
				"GORACE=atexit_sleep_ms=0", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+at("gitconfig"),
				"RUNNER_TEMP="+at("temp"), "GITHUB_OUTPUT="+at("output"),
				"GITHUB_STEP_SUMMARY="+at("summary"), "GITHUB_EVENT_PATH="+at("event.json"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":  command("status CODE PROGRAM [ARG...]", 2, status),
			"replace": command("replace FILE OLD NEW", 3, replace),
		},
	})
}

func workflowSteps(t *testing.T) map[string]string {
	type job struct{ Steps []struct{ ID, Run string } }
	scripts := map[string]string{}
	for _, name := range []string{
		".github/actions/verify/action.yml",
		"examples/ci/sentinel.yml", "examples/ci/sentinel-nightly.yml", "examples/ci/gitlab-ci.yml",
	} {
		file := struct {
			Runs     job
			Jobs     map[string]job
			Sentinel struct{ Script []string } // GitLab's job
		}{Jobs: map[string]job{}}
		text, err := os.ReadFile(filepath.Join("..", name))
		if err := errors.Join(err, yaml.Unmarshal(text, &file)); err != nil {
			t.Fatal(err)
		}
		if script := file.Sentinel.Script; script != nil {
			scripts["gitlab"] = strings.Join(script, "\n")
		}
		file.Jobs["action"] = file.Runs
		for _, job := range file.Jobs {
			for _, step := range job.Steps {
				if strings.Contains(step.Run, "${{") {
					t.Errorf("%s: the step %q puts an expression into its script; pass it through env", name, step.ID)
				}
				if step.Run != "" {
					scripts[step.ID] = step.Run
				}
			}
		}
	}
	return scripts
}
