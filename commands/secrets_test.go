package commands_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// secretMarker matches each planted secret, and an operator's token.
var secretMarker = regexp.MustCompile(`[ -~]{0,80}(s3cr3t|sentinel_op_)[ -~]{0,40}`)

// noSecretInOutput is status for Sentinel, once in each format, and wants no secret in any output.
// The format "-" is for a command that takes none.
func noSecretInOutput(ts *testscript.TestScript, args []string) {
	for format := range strings.SplitSeq(strings.Replace(args[0], "all", "text,json,sarif,markdown", 1), ",") {
		line := slices.Concat([]string{args[1], "sentinel"}, args[2:])
		if format != "-" {
			line = append(line, "--format", format)
		}
		status(ts, line)
		if found := secretMarker.FindAllString(ts.ReadFile("stdout")+ts.ReadFile("stderr"), -1); found != nil {
			ts.Fatalf("format %s shows %q", format, found)
		}
	}
}

// noSecretInFiles wants no secret in the files at or below each path, but for the store of sign-ins.
func noSecretInFiles(ts *testscript.TestScript, paths []string) {
	for _, root := range paths {
		ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() || filepath.Base(filepath.Dir(path)) == "sign-ins" {
				return err
			}
			text, err := os.ReadFile(path)
			if found := secretMarker.FindAllString(path+"\n"+string(text), -1); found != nil {
				ts.Fatalf("%s holds %q", path, found)
			}
			return err
		}))
	}
}

// echoServer starts a server that refuses every request by repeating it, and puts its host and port in a variable.
func echoServer(ts *testscript.TestScript, args []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, false) // only a body can fail
		if r.URL.Path != "/mcp" {
			w.Header().Set("Retry-After", "3600") // so that nothing waits to try again
		}
		http.Error(w, string(request), http.StatusInternalServerError)
	}))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.Listener.Addr().String())
}
