package answers_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request(conversation, call string, values ...string) *answers.Request {
	r := &answers.Request{Server: "mail", Tool: "send", Conversation: conversation, Call: call}
	for _, v := range values {
		r.Objections = append(r.Objections, answers.Objection{Key: v, Rule: "rule", Value: v})
	}
	return r
}

func passes(t *testing.T, s answers.Store, r *answers.Request) bool {
	t.Helper()
	_, open, err := s.Use(r)
	if err != nil {
		t.Error(err)
	}
	return len(open) == 0
}

func TestWhatEachScopeCovers(t *testing.T) {
	later := []*answers.Request{
		request("one", "another call", "ann", "eve"),
		request("two", "another call", "ann"),
		request("one", "another call", "ann"),
		request("two", "the call", "ann"),
		request("two", "the call", "ann"),
	}
	for scope, want := range map[answers.Scope]string{
		answers.Once:         "[false false false true false]",
		answers.Conversation: "[false false true false false]",
		answers.Always:       "[false true true true true]",
	} {
		dir := state.At(t.TempDir())
		s := answers.Open(dir, "/project")
		must(t, s.Add(request("one", "the call", "ann").Answers(scope)))
		if passes(t, answers.Open(dir, "/other"), request("one", "the call", "ann")) {
			t.Errorf("%s covers another project", scope)
		}
		var got []bool
		for _, r := range later {
			got = append(got, passes(t, s, r))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s covers %v, want %s", scope, got, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	s := answers.Open(state.At(t.TempDir()), "/project")
	once := request("one", "the call", "eve")
	must(t, s.Add(once.Answers(answers.Once)))
	const writers = 16
	var passed atomic.Int32
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			if passes(t, s, once) {
				passed.Add(1)
			}
			if err := s.Add(request("one", "", fmt.Sprint(i)).Answers(answers.Always)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	list, err := s.List()
	must(t, err)
	if passed.Load() != 1 || len(list) != writers {
		t.Errorf("%d calls passed and %d answers are kept, want 1 and %d", passed.Load(), len(list), writers)
	}
}

func TestOnlyAlwaysLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := state.At(t.TempDir())
		s := answers.Open(dir, "/project")
		r := request("one", "the call", "ann")
		for _, scope := range []answers.Scope{answers.Once, answers.Conversation, answers.Always} {
			must(t, s.Add(r.Answers(scope)))
		}
		id, err := s.Submit(*r)
		must(t, err)
		time.Sleep(8 * 24 * time.Hour)
		list, err := s.List()
		must(t, err)
		if len(list) != 1 || list[0].Scope != answers.Always {
			t.Errorf("got %+v", list)
		}
		if _, err := answers.FindRequest(dir, id); !errors.Is(err, answers.ErrNoRequest) {
			t.Errorf("got %v for an expired request", err)
		}
	})
}

func TestRequestsArePrivateAndBounded(t *testing.T) {
	path := t.TempDir()
	s := answers.Open(state.At(path), "/project")
	for i := range 110 {
		_, err := s.Submit(*request("one", fmt.Sprint(i), "eve"))
		must(t, err)
	}
	files, err := filepath.Glob(filepath.Join(path, "requests", "*"))
	must(t, err)
	if len(files) != 100 {
		t.Fatalf("%d requests are kept", len(files))
	}
	info, err := os.Stat(files[0])
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("a request has the mode %v", info.Mode())
	}

	yesterday := time.Now().Add(-25 * time.Hour)
	must(t, os.Chtimes(files[0], yesterday, yesterday))
	requests, err := s.Requests()
	must(t, err)
	if _, err := os.Stat(files[0]); err == nil || len(requests) != 99 {
		t.Errorf("an old request is kept, among %d", len(requests))
	}
}
