package control

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestAProxyThatEndsDuringACallIsGone(t *testing.T) {
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // the path of a socket must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			conn.Close()
		}
	}()
	if _, err := Call[string](t.Context(), Socket(path), "hello"); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheSocketsOfKilledProxiesAreRemoved(t *testing.T) {
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // the path of a socket must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	dir = filepath.Join(dir, "live")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, group := range []string{"living", "killed", "later"} {
		listener, err := listen(t.Context(), dir, group)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		if group == "killed" {
			listener.(*net.UnixListener).SetUnlinkOnClose(false)
			listener.Close()
		}
	}
	for name, want := range map[string]int{"living": 1, "killed": 0, "later": 1, "notes": 1} {
		if got, _ := filepath.Glob(filepath.Join(dir, name+".*")); len(got) != want {
			t.Errorf("%s: got %q, want %d", name, got, want)
		}
	}
}
