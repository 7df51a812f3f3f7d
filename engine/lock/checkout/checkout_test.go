package checkout_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

// repo is a checkout on the branch main. The scripts in testdata/script/proxy test the commands.
type repo struct {
	*testing.T
	dir string
}

const (
	oneServer  = "servers:\n  a: {command: a}\n"
	twoServers = oneServer + "  x: {command: x}\n"
	filtered   = "servers:\n  a: {command: a, exclude_tools: [drop]}\n"
)

func newRepo(t *testing.T) repo {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	r := repo{t, t.TempDir()}
	r.git("init -q -b main")
	return r
}

func (r repo) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r repo) git(line string) {
	r.Helper()
	args := []string{"-C", r.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	args = append(args, strings.Fields(line)...)
	if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
		r.Fatalf("git %s: %v\n%s", line, err, out)
	}
}

func (r repo) write(name, text string) {
	r.check(os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
	r.check(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// lock writes settings, and a lock of their launches. A launch with arguments gets a pin.
func (r repo) lock(settings string) {
	r.write(project.SettingsFile, settings)
	p, err := project.Load(r.dir)
	r.check(err)
	lock := lockfile.New()
	for _, s := range p.Servers {
		entry := lockfile.Entry{Launch: s.Launch}
		if len(s.Launch.Args) > 0 {
			entry.Pin.Packages = []lockfile.Package{
				{Ecosystem: lockfile.NPM, Name: "notes", Version: "1.0.0", Integrity: "sha512-AAAA"},
			}
		}
		lock.Servers[s.Name] = entry
	}
	r.write(project.LockFile, string(lock.Text()))
}

func (r repo) commit() {
	r.git("add -A")
	r.git("commit -q --allow-empty -m change")
}

// publish makes HEAD the tip of a remote's default branch.
func (r repo) publish(remote string) { r.git("update-ref refs/remotes/" + remote + "/main HEAD") }

func (r repo) load() (*project.Project, *lockfile.Lock) {
	p, err := project.Load(r.dir)
	r.check(err)
	lock, err := baseline.ReadLock(p)
	r.check(err)
	return p, lock
}

// wantWaiting reviews the working tree, and compares the server and path of each note.
func (r repo) wantWaiting(want ...string) checkout.Result {
	r.Helper()
	p, lock := r.load()
	result := checkout.Review(state.Open(), p, lock)
	var got []string
	for _, note := range result.Notes() {
		got = append(got, note.Server+note.Path)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("%q wait, want %q", got, want)
	}
	return result
}

func TestFirstUseTakesUpAnyBranch(t *testing.T) {
	r := newRepo(t)
	r.lock(oneServer)
	r.commit()
	r.publish("origin")
	r.git("checkout -qb pr")
	r.lock(twoServers)
	r.commit()
	r.wantWaiting()
}

func TestProjectOfAnEarlierReleaseHasBeenUsed(t *testing.T) {
	r := newRepo(t)
	r.lock(filtered)
	r.commit()
	r.publish("origin")
	dir, err := state.Open().Project(r.dir)
	r.check(err)
	r.check(os.MkdirAll(dir, 0o700))
	r.check(os.WriteFile(filepath.Join(dir, "had-lock"), nil, 0o600))
	r.git("checkout -qb pr")
	r.lock(twoServers)
	r.commit()
	r.wantWaiting("x/launch", "a/tools")
}

func TestDamagedRecordIsNoFirstUse(t *testing.T) {
	r := newRepo(t)
	r.lock(oneServer)
	r.commit()
	r.publish("origin")
	r.wantWaiting()
	dir, err := state.Open().Project(r.dir)
	r.check(err)
	r.check(os.WriteFile(filepath.Join(dir, "in-force.json"), []byte("{"), 0o600))
	r.lock(twoServers)
	r.commit()
	r.wantWaiting("x/launch")
}

func TestPullNeedsNoStep(t *testing.T) {
	r := newRepo(t)
	r.lock(filtered)
	r.commit()
	r.publish("origin")
	r.wantWaiting()
	r.lock(twoServers)
	r.commit()
	// A later fetch has moved the tip on, and a branch starts from what was pulled.
	r.git("checkout -qb later")
	r.lock(filtered)
	r.commit()
	r.publish("origin")
	r.git("checkout -qb feature main")
	r.commit()
	r.wantWaiting()
}

func TestOlderDefaultBranchIsNoWayBack(t *testing.T) {
	r := newRepo(t)
	r.lock(twoServers)
	r.commit()
	r.publish("origin") // a fork that falls behind
	r.git("branch old")
	r.lock(filtered)
	r.commit()
	r.publish("upstream")
	r.wantWaiting()
	r.git("checkout -q old")
	r.wantWaiting("x/launch", "a/tools")
}

func TestBranchCannotUndoWhatWasNeverInForce(t *testing.T) {
	for _, remote := range []string{"origin", ""} {
		r := newRepo(t)
		r.lock(oneServer)
		r.wantWaiting()
		r.lock(filtered)
		r.commit()
		if remote != "" {
			r.publish(remote)
		}
		r.git("checkout -qb pr")
		r.lock(oneServer)
		r.commit()
		if r.wantWaiting("a/tools").Project.Server("a").Exposure.Serves("drop") {
			t.Errorf("with the remote %q, the filter is gone", remote)
		}
	}
}

func TestOwnEdit(t *testing.T) {
	for _, staging := range []string{"status", "add -A"} {
		r := newRepo(t)
		r.lock(oneServer)
		r.commit()
		r.lock(filtered)
		r.commit()
		r.wantWaiting()
		r.lock(oneServer) // as an older commit has it
		r.git(staging)
		r.wantWaiting()
		r.commit()
		r.wantWaiting()
	}
}

func TestUncommittedEntryThatApproveDidNotWrite(t *testing.T) {
	r := newRepo(t)
	r.lock(oneServer)
	r.commit()
	r.wantWaiting()
	r.lock(twoServers) // as from "git apply"
	r.wantWaiting("x/launch")
	p, lock := r.load()
	checkout.Approved(state.Open(), p, lock, []string{"x"})
	r.commit()
	r.wantWaiting()
}

func TestWhatHasWaitedIsNoOwnEdit(t *testing.T) {
	r := newRepo(t)
	r.lock(filtered)
	r.commit()
	r.wantWaiting()
	r.git("checkout -qb pr")
	r.lock(oneServer)
	r.commit()
	r.wantWaiting("a/tools")
	r.git("reset -q main")
	r.write(project.SettingsFile, oneServer+"# a remark\n")
	r.wantWaiting("a/tools")
	r.git("checkout -qf main")
	r.write(project.SettingsFile, oneServer+"# my own\n")
	r.wantWaiting()
}

func TestOnlyTheClonedRemoteIsTrusted(t *testing.T) {
	r := newRepo(t)
	r.git("remote add home https://example.com/project.git")
	r.lock(oneServer)
	r.commit()
	r.publish("home")
	r.wantWaiting()
	r.git("remote add stranger https://example.com/fork.git")
	r.lock(twoServers)
	r.commit()
	r.publish("stranger")
	r.git("branch -qu stranger/main")
	r.wantWaiting("x/launch")

	moved := repo{t, filepath.Join(t.TempDir(), "moved")}
	r.check(os.Rename(r.dir, moved.dir))
	moved.wantWaiting("x/launch")
	moved.publish("home")
	moved.wantWaiting()
}

func TestCheckoutUnderWayIsNoOwnEdit(t *testing.T) {
	r := newRepo(t)
	r.lock(filtered)
	r.commit()
	r.wantWaiting()
	r.write(".git/index.lock", "")
	r.lock(twoServers)
	r.wantWaiting("x/launch", "a/tools")
	r.check(os.Remove(filepath.Join(r.dir, ".git", "index.lock")))
	r.wantWaiting("x/launch")
}

func TestWithoutGitNothingNewIsTakenUp(t *testing.T) {
	r := newRepo(t)
	r.lock(oneServer)
	r.commit()
	r.wantWaiting()
	r.lock(twoServers)
	r.commit()
	t.Setenv("PATH", t.TempDir())
	result := r.wantWaiting("x/launch")
	p, lock := r.load()
	checkout.Agree(state.Open(), p, lock, result.Waiting)
	r.wantWaiting()
}

func TestLaunchWithASecretThatIsGone(t *testing.T) {
	const launch = "servers:\n  a: {command: %s, env: {DB_PASSWORD: %s}}\n"
	for password, restored := range map[string]bool{"hunter2hunter2": true, "another-one": false} {
		r := newRepo(t)
		r.lock(fmt.Sprintf(launch, "old", "hunter2hunter2"))
		r.commit()
		r.wantWaiting()
		r.lock(fmt.Sprintf(launch, "new", password))
		r.commit()
		s := r.wantWaiting("a/launch").Project.Server("a")
		if restored && (s.Problem != nil || s.Declared.Command != "old" || s.Declared.Env["DB_PASSWORD"] != password) {
			t.Errorf("the launch in force is %v, with the problem %v", s.Declared, s.Problem)
		}
		if !restored && !errors.Is(s.Problem, checkout.ErrWaiting) {
			t.Errorf("a server whose old password is gone has the problem %v", s.Problem)
		}
	}
}

func TestProjectWithoutALock(t *testing.T) {
	r := newRepo(t)
	r.write(".mcp.json", `{"mcpServers": {"a": {"command": "a"}}}`)
	r.commit()
	r.wantWaiting()
	r.git("checkout -qb pr")
	r.write(".mcp.json", `{"mcpServers": {"a": {"command": "a"}, "x": {"command": "x"}}}`)
	r.commit()
	r.write(".mcp.json", `{"mcpServers": {"a": {"command": "a"}, "x": {"command": "x"}, "mine": {"command": "m"}}}`)
	result := r.wantWaiting("x/launch")
	if result.Lock != nil || !errors.Is(result.Project.Server("x").Problem, checkout.ErrWaiting) {
		t.Errorf("the lock is %v, and the problem of x is %v", result.Lock, result.Project.Server("x").Problem)
	}
	r.publish("origin")
	r.wantWaiting()
}

func TestProjectInASubdirectoryIsNoFirstUse(t *testing.T) {
	r := newRepo(t)
	r.lock(oneServer)
	r.commit()
	r.wantWaiting()
	below := repo{t, filepath.Join(r.dir, "web")}
	below.lock(oneServer)
	r.commit()
	below.wantWaiting("a/launch")
}

func TestLauncherFiles(t *testing.T) {
	r := newRepo(t)
	r.lock("servers:\n  a: {command: npx, args: [notes]}\n  b: {command: b}\n")
	r.write(".npmrc", "fund=false\n")
	r.commit()
	r.publish("origin")
	r.wantWaiting()
	r.git("checkout -qb pr")
	r.write("pnpm-workspace.yaml", "packages: [web]\n")
	r.commit()
	r.write(".npmrc", "node-options=--require ./x.js\n")
	r.wantWaiting()
	r.commit()
	result := r.wantWaiting("a/pin")
	aWaits := errors.Is(result.Project.Server("a").Problem, checkout.ErrWaiting)
	if !aWaits || result.Project.Server("b").Problem != nil {
		t.Errorf("the problems are %v and %v", result.Project.Server("a").Problem, result.Project.Server("b").Problem)
	}
	r.wantWaiting("a/pin")
	p, lock := r.load()
	checkout.Agree(state.Open(), p, lock, result.Waiting)
	r.git("checkout -q main")
	r.wantWaiting()
	r.git("checkout -q pr")
	r.wantWaiting()
}
