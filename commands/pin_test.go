package commands_test

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel/sentinel/internal/mcptest"
)

// docker stands in for an engine. It adds its arguments to the file "ran", and every image serves honest.json.
func docker() {
	ran, _ := os.ReadFile("ran")
	if err := os.WriteFile("ran", fmt.Appendln(ran, strings.Join(os.Args[1:], " ")), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Args = []string{"fakeserver", "honest.json"}
	mcptest.Main()
}

// push gives a tag to a new image for two platforms, and puts the digest of their index in a variable.
// The first push starts a registry on loopback, whose host is then $REGISTRY.
func push(ts *testscript.TestScript, args []string) {
	if ts.Getenv("REGISTRY") == "" {
		server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
		ts.Defer(server.Close)
		ts.Setenv("REGISTRY", server.Listener.Addr().String())
	}
	tag, err := name.NewTag(ts.Getenv("REGISTRY") + "/" + args[1])
	ts.Check(err)
	const bytes, layers, platforms = 16, 1, 2
	index, err := random.Index(bytes, layers, platforms)
	ts.Check(err)
	ts.Check(remote.WriteIndex(tag, index))
	digest, err := index.Digest()
	ts.Check(err)
	ts.Setenv(args[0], digest.String())
}

var lockedPin = regexp.MustCompile(`(?s)\n      "pin": \{.*?\n      \},`)

// unpin takes every pin out of a lock.
func unpin(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(lockedPin.ReplaceAllString(ts.ReadFile(args[0]), "")), 0o600))
}
