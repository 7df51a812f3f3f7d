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
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// stage is all that a play touches: a temporary directory, and servers on loopback.
type stage struct {
	dir, project string
	state        state.Dir
	ledger       *ledger.Ledger
	servers      map[string]*server
	lastRun      string // of the proxy

	undo []func() error
}

func newStage() (*stage, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, fmt.Errorf("the demo needs a temporary directory: %w", err)
	}
	st := &stage{dir: dir.Path, state: state.At(dir.Path), project: filepath.Join(dir.Path, "demo"), servers: map[string]*server{}}
	st.onStrike(dir.Remove)
	return st, nil
}

func (st *stage) onStrike(undo func() error) { st.undo = append(st.undo, undo) }

func (st *stage) strike() (err error) {
	for _, undo := range slices.Backward(st.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

func (st *stage) set(servers, policy *tree.Value) (err error) {
	err = errors.Join(st.setenv(launch.BehindProxy, ""), os.Mkdir(st.project, 0o700))
	if err != nil {
		return err
	}
	if st.ledger, err = ledger.Open(st.state); err != nil {
		return err
	}
	launches := tree.NewObject()
	for _, m := range servers.Members() {
		st.servers[m.Name] = new(server)
		st.servers[m.Name].release(m.Value)
		url, err := st.serve(st.servers[m.Name])
		if err != nil {
			return err
		}
		launches = launches.With(m.Name, tree.NewObject().With("url", tree.NewString(url)))
	}
	settings := tree.NewObject(policy.Members()...).With("servers", launches)
	return os.WriteFile(filepath.Join(st.project, project.SettingsFile), settings.Append(nil), 0o600)
}

func (st *stage) setenv(name, value string) error {
	old, wasSet := os.LookupEnv(name)
	st.onStrike(func() error {
		if wasSet {
			return os.Setenv(name, old)
		}
		return os.Unsetenv(name)
	})
	return os.Setenv(name, value)
}

// serve returns a loopback address, to which Go's client uses no HTTP_PROXY.
func (st *stage) serve(s *server) (url string, _ error) {
	listener, door, err := mcpserver.Listen(mcpserver.ListenConfig{Address: "0"})
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		ended <- mcpserver.ServeHTTP(ctx, listener, door, func(*mcpserver.Peer) mcpserver.Session { return s })
	}()
	st.onStrike(func() error {
		stop()
		return <-ended
	})
	return "http://" + listener.Addr().String() + mcpserver.Path, nil
}
