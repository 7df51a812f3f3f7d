package child

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// getenv returns a variable of the command's own environment, in which the last entry wins.
func (c Command) getenv(name string) string {
	for _, entry := range slices.Backward(c.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// find locates the program by the child's own PATH and directory, which
// exec.LookPath cannot do. With extensions, as on Windows, a file must have
// one of them: npx means npx.cmd, not the shell script beside it.
func (c Command) find(extensions []string) (string, error) {
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working directory %s does not exist", c.Dir)
	}
	names := []string{c.Name}
	if len(extensions) > 0 && !slices.Contains(extensions, strings.ToLower(filepath.Ext(c.Name))) {
		names = nil
		for _, ext := range extensions {
			names = append(names, c.Name+ext)
		}
	}
	dirs := []string{""}
	if filepath.Base(c.Name) == c.Name {
		dirs = filepath.SplitList(c.getenv("PATH"))
	}
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if !filepath.IsAbs(path) {
				path = filepath.Join(c.Dir, path)
			}
			info, err := os.Stat(path)
			if err != nil || info.IsDir() {
				continue
			}
			if len(extensions) > 0 || info.Mode()&0o111 != 0 {
				// A relative path would be resolved a second time, against c.Dir.
				return filepath.Abs(path)
			}
		}
	}
	return "", fmt.Errorf("command %q was not found, or is not executable", c.Name)
}

// batchLine returns the command line on which cmd.exe runs a .cmd or .bat
// file. cmd.exe has its own quoting, in which an argument quoted the usual
// way can still start a second command.
func batchLine(script string, args []string) (string, error) {
	quoted := make([]string, 0, 1+len(args))
	for _, arg := range append([]string{script}, args...) {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", fmt.Errorf("%s cannot take an argument with a line break", filepath.Base(script))
		}
		var b strings.Builder
		backslashes := 0
		for _, r := range arg {
			switch r {
			case '"':
				b.WriteString(strings.Repeat(`\`, backslashes) + `""`)
			case '%':
				// An empty substring of %cd% follows, so no %NAME% can form.
				b.WriteString(`%%cd:~,%`)
			default:
				b.WriteRune(r)
			}
			if r == '\\' {
				backslashes++
			} else {
				backslashes = 0
			}
		}
		quoted = append(quoted, `"`+b.String()+strings.Repeat(`\`, backslashes)+`"`)
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(quoted, " ") + `"`, nil
}
