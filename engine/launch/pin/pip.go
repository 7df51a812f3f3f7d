package pin

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
)

// withPipIndexes points uv at the indexes that pipx would use, and no others.
func withPipIndexes(ctx context.Context, l *CommandLine, uv child.Command) (child.Command, error) {
	interpreter := "python3"
	if runtime.GOOS == "windows" {
		interpreter = "python"
	}
	// Without -I, a pip.py in the project would be run.
	listed, err := runTool(ctx, l.toolCommand(interpreter, "", "-I", "-m", "pip", "config", "list"))
	if err != nil {
		return uv, err
	}
	pipGrammar := grammar{switches: []string{"--pre"}, negatable: true}
	pipArgs, _ := pipGrammar.scan(strings.Fields(l.options.last("--pip-args")), 0, true)
	index := cmp.Or(
		pipArgs.last("-i", "--index-url"),
		l.options.last("-i", "--index-url"),
		pipSetting(string(listed), "index-url"),
	)
	extra := strings.Fields(pipSetting(string(listed), "extra-index-url"))
	for _, w := range pipArgs.named("--extra-index-url") {
		extra = append(extra, w.value)
	}
	// The indexes go in the environment: a URL may hold a password, which other users could read in an argument.
	uv.Env = slices.DeleteFunc(slices.Clone(uv.Env), func(entry string) bool { return strings.HasPrefix(entry, "UV_") })
	if index != "" {
		uv.Env = append(uv.Env, "UV_DEFAULT_INDEX="+index)
	}
	if len(extra) > 0 {
		uv.Env = append(uv.Env, "UV_INDEX="+strings.Join(extra, " "))
	}
	uv.Args = append(uv.Args, "--no-config", "--index-strategy=unsafe-best-match") // pip takes the best of all indexes
	if pipArgs.has("--pre") {
		uv.Args = append(uv.Args, "--prerelease=allow")
	}
	return uv, nil
}

// pipSetting returns the value of a setting from the output of "pip config list", whose lines look like
// global.index-url='…'.
func pipSetting(listed, name string) string {
	for _, section := range []string{":env:", "install", "global"} {
		for line := range strings.Lines(listed) {
			if value, ok := strings.CutPrefix(strings.TrimSpace(line), section+"."+name+"="); ok {
				return strings.TrimSpace(strings.ReplaceAll(strings.Trim(value, `'"`), `\n`, " "))
			}
		}
	}
	return ""
}
