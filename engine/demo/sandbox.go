package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/scratch"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// sandbox is all that a play touches: a temporary directory, and servers on loopback.
type sandbox struct {
	project string // its root
	state   state.Dir
	ledger  *ledger.Ledger
	servers map[string]*server

	undo []func() error // run by close, last first
}

func newSandbox() (*sandbox, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, fmt.Errorf("the demo needs a temporary directory: %w", err)
	}
	box := &sandbox{
		project: filepath.Join(dir.Path, "demo"),
		state:   state.At(dir.Path),
		servers: map[string]*server{},
	}
	box.onClose(dir.Remove)
	return box, nil
}

func (box *sandbox) onClose(undo func() error) { box.undo = append(box.undo, undo) }

func (box *sandbox) close() error {
	var err error
	for _, undo := range slices.Backward(box.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// setUp starts the servers, and writes a project that has them and the policy.
func (box *sandbox) setUp(servers, policy *tree.Value) error {
	err := os.Mkdir(box.project, 0o700)
	if err != nil {
		return err
	}
	box.ledger, err = ledger.Open(box.state)
	if err != nil {
		return err
	}
	launches := tree.NewObject()
	for _, m := range servers.Members() {
		box.servers[m.Name] = new(server)
		box.servers[m.Name].release(m.Value)
		url, err := box.serve(box.servers[m.Name])
		if err != nil {
			return err
		}
		launches = launches.With(m.Name, tree.NewObject().With("url", tree.NewString(url)))
	}
	settings := tree.NewObject(policy.Members()...).With("servers", launches)
	return os.WriteFile(filepath.Join(box.project, project.SettingsFile), settings.Append(nil), 0o600)
}

// serve serves s until the sandbox is closed, and returns its URL. Go's client uses no HTTP_PROXY for loopback.
func (box *sandbox) serve(s *server) (string, error) {
	listener, access, err := mcpserver.Listen(mcpserver.ListenConfig{Address: "0"})
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		ended <- mcpserver.ServeHTTP(ctx, listener, access, func(*mcpserver.Peer) mcpserver.Session { return s })
	}()
	box.onClose(func() error {
		stop()
		return <-ended
	})
	return "http://" + listener.Addr().String() + mcpserver.Path, nil
}
