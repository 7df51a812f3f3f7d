package commands_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const inMountNamespace = "SENTINEL_TEST_IN_MOUNT_NAMESPACE"

// TestPruneOnAFullDisk runs itself again in a mount namespace of its own, where it can make a small file system.
func TestPruneOnAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv(inMountNamespace) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^TestPruneOnAFullDisk$", "-test.v")
		cmd.Env = append(os.Environ(), inMountNamespace+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:   syscall.CLONE_NEWUSER,
			Unshareflags: syscall.CLONE_NEWNS,
			UidMappings:  []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		switch {
		case cmd.ProcessState == nil || err == nil && strings.Contains(string(out), "--- SKIP"):
			t.Skipf("this user cannot mount a file system: %v\n%s", err, out)
		case err != nil:
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	for name, c := range map[string]struct {
		calls    int
		reserve  bool
		recorded bool // at once
	}{
		"a small journal":             {1, true, true},
		"a large journal, no reserve": {200, false, true},
		"a small journal, no reserve": {0, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := workspace{t.TempDir(), smallDisk(t)}
			w.write(t, map[string]string{
				"sentinel.yaml": `servers: {calc: {command: fakeserver, args: [calc.json]}}`,
				"calc.json":     `{"tools": [{"name": "add"}]}`,
			})
			w.pass(t, "sentinel approve --yes")
			const call = `{"jsonrpc":"2.0","id":%[2]d,"method":"tools/call","params":{"name":"add"}}` + "\n"
			const ping = `{"jsonrpc":"2.0","id":0,"method":"ping"}` + "\n"
			w.run(t, "fakeclient sentinel proxy", ping+numbered(call, c.calls))
			if !c.reserve {
				os.Remove(filepath.Join(w.state, "ledger.reserve"))
			}
			filler := fillDisk(t, w)

			// A long reason needs more pages than the database may have free.
			out, code := w.run(t, "sentinel runs prune --older-than 0s --reason "+strings.Repeat("full.", 3000), "")
			journals, _ := filepath.Glob(filepath.Join(w.state, "runs", "*.jsonl"))
			if len(journals) > 0 || (code == 0) != c.recorded {
				t.Fatalf("exit code %d, and %q are left\n%s", code, journals, out)
			}
			if !c.recorded {
				if out, code := w.run(t, "sentinel ledger verify", ""); code != 3 {
					t.Errorf("before the prune is on record: exit code %d\n%s", code, out)
				}
				os.Remove(filler)
				w.pass(t, "sentinel proxy")
			}
			w.pass(t, "sentinel ledger verify")
			export := w.pass(t, "sentinel ledger export")
			if strings.Count(export, `"action":"prune"`) != 1 || strings.Contains(export, `"late":true`) == c.reserve {
				t.Errorf("the ledger ends in\n%s", export[len(export)-1000:])
			}
		})
	}
}

func smallDisk(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // the path of a socket must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Unmount(dir, syscall.MNT_DETACH)
		os.Remove(dir)
	})
	if err := syscall.Mount("none", dir, "tmpfs", 0, "size=4m"); err != nil {
		t.Skip(err)
	}
	return dir
}

// fillDisk leaves no room on the disk, and none in the database either. It returns the file that takes the room.
func fillDisk(t *testing.T, w workspace) string {
	filler := filepath.Join(w.state, "filler")
	if os.WriteFile(filler, make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	for range 200 {
		if out, _ := w.run(t, "sentinel verify", ""); strings.Contains(out, "no space left") {
			return filler
		}
	}
	t.Fatal("the database still has room")
	return ""
}
