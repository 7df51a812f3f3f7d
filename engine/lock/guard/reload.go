package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

const (
	// settleTime is how long the files must rest before they are read. Git and editors write them in several steps.
	settleTime = 20 * time.Millisecond
	// maxSettleTime bounds that wait, which holds up calls.
	maxSettleTime = 2 * time.Second
	// retryAfter is how soon a reading is checked again, for the causes that no stamp shows.
	retryAfter = 5 * time.Second
	day        = 24 * time.Hour
)

// reading is the view in force, and what tells when to read the files again.
type reading struct {
	view      *View
	files     stamps // of the lock and sentinel.yaml
	triggers  stamps // see checkout.Result
	indexLock string
	time      time.Time
	expires   time.Time
	problem   string // why view is older than the files, if it is
}

func (r *reading) current() bool {
	return r.files.current() && r.triggers.current() && time.Now().Before(r.expires)
}

// settled reports whether nothing but an edit can outdate the reading: nothing is broken or waits, and no day has ended.
func (r *reading) settled() bool {
	return r.problem == "" && len(r.view.waiting) == 0 && sameDay(r.time, time.Now())
}

// stamps are some files as they were at one time.
type stamps []stamp

type stamp struct {
	path string
	info fs.FileInfo // nil if there was no such file
}

func stampsOf(paths ...string) (all stamps) {
	for _, path := range paths {
		info, _ := os.Stat(path)
		all = append(all, stamp{path, info})
	}
	return all
}

// current reports whether no file has changed.
func (all stamps) current() bool {
	return !slices.ContainsFunc(all, func(s stamp) bool {
		info, _ := os.Stat(s.path)
		if s.info == nil || info == nil {
			return s.info != info
		}
		return !os.SameFile(s.info, info) || s.info.Size() != info.Size() || !s.info.ModTime().Equal(info.ModTime())
	})
}

func (gd *Guard) stampFiles() stamps {
	return stampsOf(filepath.Join(gd.root, project.LockFile), filepath.Join(gd.root, project.SettingsFile))
}

// View returns the lock and the settings in force. It returns the same view until either changes, or a
// day ends, as waivers do. The two change as one: while either is broken, both stay as they were.
func (gd *Guard) View() *View {
	if last := gd.reading.Load(); last.current() {
		return last.view
	}
	return gd.reloadUnless((*reading).current)
}

// viewForStart is View for the start of a server, which also depends on the commit that is checked out.
func (gd *Guard) viewForStart() *View {
	return gd.reloadUnless(func(r *reading) bool { return r.current() && time.Since(r.time) < time.Second })
}

func (gd *Guard) reloadUnless(fresh func(*reading) bool) *View {
	gd.reloading.Lock()
	defer gd.reloading.Unlock()
	last := gd.reading.Load()
	if fresh(last) {
		return last.view
	}
	files, edited := last.files, !last.files.current()
	// Most readings expire only to look for a misnamed settings file, which no stamp shows.
	if last.settled() && !edited && !time.Now().Before(last.expires) && project.CheckSettingsName(gd.root) == nil {
		next := *last
		next.expires = time.Now().Add(retryAfter)
		gd.reading.Store(&next)
		if fresh(&next) {
			return next.view
		}
	}
	if edited {
		files = gd.settle(last.indexLock)
	}
	next, err := gd.read(files, last.view)
	switch {
	case err != nil:
		next = &reading{view: last.view, files: files, indexLock: last.indexLock, time: time.Now(), problem: err.Error()}
		next.expires = next.time.Add(retryAfter)
		if edited || next.problem != last.problem {
			gd.opts.Log.Warn("the last good lock stays in force, with its settings", "error", err)
		}
	case !edited && last.problem == "" && sameDay(last.time, next.time) && slices.Equal(last.view.waiting, next.view.waiting):
		next.view = last.view // a new view would have every server's lists read again
	}
	gd.reading.Store(next)
	return next.view
}

func sameDay(a, b time.Time) bool { return a.Truncate(day).Equal(b.Truncate(day)) }

// settle returns the stamps of the files once they rest, and git is not changing the working tree.
func (gd *Guard) settle(indexLock string) stamps {
	deadline := time.Now().Add(maxSettleTime)
	for {
		files := gd.stampFiles()
		time.Sleep(settleTime)
		busy := indexLock != "" && textfile.Exists(indexLock)
		if files.current() && !busy || time.Now().After(deadline) {
			return files
		}
	}
}

// read loads the project, whose files had these stamps just before. last is nil at the start.
func (gd *Guard) read(files stamps, last *View) (*reading, error) {
	p, err := project.LoadRoot(gd.root, gd.opts.Configs...)
	if err != nil {
		return nil, err
	}
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, err
	}
	if lock == nil && (last != nil && !last.provisional || gd.memory.hadLock()) {
		err := errors.New("this project had a " + project.LockFile + ", and it is gone")
		return nil, hint.With(err, `restore it from git, or run "sentinel approve"`)
	}

	result := checkout.Review(gd.opts.State, p, lock)
	view := &View{Baseline: result.Baseline, provisional: lock == nil, waiting: result.Notes()}
	if view.provisional {
		view.Lock, err = gd.memory.firstSights()
		if err != nil {
			return nil, err
		}
	} else if len(view.waiting) == 0 {
		gd.memory.MarkLocked()
	}
	gd.logWaiting(view, last)

	next := &reading{view: view, files: files, triggers: stampsOf(result.Triggers...), indexLock: result.IndexLock, time: time.Now()}
	next.expires = next.time.Add(retryAfter)
	return next, nil
}

// logWaiting tells of the changes that wait in view, and did not in last.
func (gd *Guard) logWaiting(view, last *View) {
	var told []finding.Finding
	if last != nil {
		told = last.waiting
	}
	for _, note := range view.waiting {
		if !slices.Contains(told, note) {
			checkout.LogNote(gd.opts.Log, note)
		}
	}
}

// HasPendingChanges reports whether a change that came with a checkout is not in force.
func (w *View) HasPendingChanges() bool { return len(w.waiting) > 0 }
