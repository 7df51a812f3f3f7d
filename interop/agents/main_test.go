//go:build interop && linux

package agents

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"
)

const (
	clientsVariable = "SENTINEL_TEST_CLIENTS"
	scratchVariable = "SENTINEL_TEST_SCRATCH" // set only inside the namespace
)

// scratch lasts for the whole run. It holds bin/sentinel and the clients' node_modules.
var scratch = os.Getenv(scratchVariable)

// TestMain has three roles. The first process fetches what needs the network, and starts a second in the namespace,
// which runs the tests. A client or a proxy starts a third as an MCP server.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 4 && os.Args[1] == "serve":
		err = serveStdio(os.Args[2], os.Args[3])
	case scratch == "":
		err = prepareAndRun()
	default:
		err = raiseLoopback()
		if err == nil {
			m.Run()
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func prepareAndRun() error {
	dir, err := os.MkdirTemp("", "sentinel-agents")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch = dir
	if err := run(exec.Command("go", "build", "-o", filepath.Join(scratch, "bin", "sentinel"), "../..")); err != nil {
		return err
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return err
	}
	if err := os.Symlink(node, filepath.Join(scratch, "bin", "node")); err != nil {
		return err
	}
	if existing := os.Getenv(clientsVariable); existing != "" {
		err = reuseClients(existing)
	} else {
		err = installClients()
	}
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tests := exec.Command(self, os.Args[1:]...)
	tests.Env = []string{scratchVariable + "=" + scratch, "PATH=" + searchPath(), "TMPDIR=" + scratch}
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = newNamespace()
	runtime.LockOSThread() // the signal for a parent's death is sent when the thread that started the child ends
	if err := tests.Start(); err != nil {
		return fmt.Errorf("failed to make a network namespace; allow user namespaces on this machine: %w", err)
	}
	return tests.Wait()
}

func searchPath() string {
	return filepath.Join(scratch, "bin") + ":/usr/local/bin:/usr/bin:/bin"
}

// installClients downloads with the user's npm settings, which name the registry.
// The packages' own scripts run afterwards, without those settings and without a network.
func installClients() error {
	install := exec.Command("npm", "install", "--prefix", scratch, "--ignore-scripts", "--no-audit", "--no-fund")
	scripts := exec.Command("npm", "rebuild", "--prefix", scratch)
	for _, c := range clients {
		install.Args = append(install.Args, c.pkg+"@"+c.version)
		scripts.Args = append(scripts.Args, c.pkg)
	}
	if err := run(install); err != nil {
		return err
	}
	scripts.Env = []string{"PATH=" + searchPath(), "HOME=" + filepath.Join(scratch, "home")}
	scripts.SysProcAttr = newNamespace()
	return run(scripts)
}

func reuseClients(dir string) error {
	modules, err := filepath.Abs(filepath.Join(dir, "node_modules"))
	if err != nil {
		return err
	}
	for _, c := range clients {
		text, err := os.ReadFile(filepath.Join(modules, c.pkg, "package.json"))
		if err != nil {
			return err
		}
		var installed struct {
			Version string `json:"version"`
		}
		if err := json.Unmarshal(text, &installed); err != nil {
			return err
		}
		if installed.Version != c.version {
			return fmt.Errorf("%s has %s %s; install %s, or unset %s", dir, c.pkg, installed.Version, c.version, clientsVariable)
		}
	}
	return os.Symlink(modules, filepath.Join(scratch, "node_modules"))
}

func run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// newNamespace gives a process a network of its own.
// The process is root in a new user namespace, so that any user may do that, and may raise loopback.
func newNamespace() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
}

// raiseLoopback brings up the namespace's loopback interface. It fails if there is any other interface.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if len(interfaces) != 1 || interfaces[0].Flags&net.FlagLoopback == 0 {
		return fmt.Errorf("the clients may run only where loopback is the only interface; found %v", interfaces)
	}
	request, err := unix.NewIfreq(interfaces[0].Name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	return errors.Join(os.NewSyscallError("SIOCSIFFLAGS", err), unix.Close(socket))
}
