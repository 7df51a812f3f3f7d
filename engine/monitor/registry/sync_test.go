package registry_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/database"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/engine/monitor/registry"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/registrytest"
)

const (
	base     = "http://127.0.0.1:1" // never dialled: the site is the transport
	notes    = "com.example/notes"
	notesURL = "https://notes.example/mcp"
)

// site is a mock registry and a catalogue of it.
type site struct {
	*registrytest.Registry
	*mirror.Mirror
	t        *testing.T
	requests int
	// intercept, if set, says whether it has answered a request itself.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newSite(t *testing.T) *site {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	return &site{Registry: new(registrytest.Registry), Mirror: must(mirror.Open(state.Open())), t: t}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.requests++
	if s.intercept == nil || !s.intercept(w, r) {
		s.ServeHTTP(w, r)
	}
	return w.Result(), nil
}

func (s *site) fill(n int) {
	for i := range n {
		s.Publish(registrytest.At(fmt.Sprintf("org.example/s%05d", i), "1.0.0", fmt.Sprintf("https://s%d.example/mcp", i)))
	}
}

// sync first lets enough time pass that the next increment repeats nothing.
func (s *site) sync(full bool) *registry.Result {
	s.Advance(time.Hour)
	return must(registry.Sync(s.t.Context(), base, registry.Options{State: state.Open(), Full: full, Transport: s}))
}

func (s *site) wantChanges(r *registry.Result, verdict finding.Verdict, want ...string) {
	s.t.Helper()
	var got []string
	for _, c := range r.Changes {
		got = append(got, string(c.Event)+" "+c.Version)
	}
	if !slices.Equal(got, want) || r.Verdict() != verdict {
		s.t.Fatalf("got %v, %+v; want %v, %q", r.Verdict(), r, verdict, want)
	}
}

func (s *site) wantLatest(version string, status mirror.Status) {
	s.t.Helper()
	got := must(s.Find(s.t.Context(), notes))
	if len(got) != 1 || got[0].Version != version || got[0].Status != status {
		s.t.Fatalf("got %+v, want %s %s", got, version, status)
	}
}

func TestLifeOfAServer(t *testing.T) {
	s := newSite(t)
	if len(must(s.Servers(t.Context()))) > 0 || !must(s.Checkpoint(t.Context())).Synced.IsZero() {
		t.Fatal("a catalogue that was never synced is not empty")
	}
	s.fill(199)
	s.Publish(registrytest.At(notes, "1.2.0", notesURL))
	if r := s.sync(false); !r.Full || r.Added != 200 || r.Servers != 200 || s.requests != 3 {
		t.Fatalf("%+v in %d requests", r, s.requests)
	}
	s.Publish(registrytest.At(notes, "1.10.0", notesURL))
	if r := s.sync(false); r.Full || r.Read != 1 || s.requests != 4 {
		t.Fatalf("%+v in %d requests", r, s.requests)
	}
	s.wantLatest("1.10.0", mirror.Active)

	s.Delete(notes, "1.10.0", "")
	s.wantChanges(s.sync(false), finding.Passed, "deleted 1.10.0")
	s.wantLatest("1.2.0", mirror.Active)

	s.Restore(notes, "1.10.0")
	s.Deprecate(notes, "1.2.0", "old")
	s.wantChanges(s.sync(false), finding.Passed, "restored 1.10.0", "deprecated 1.2.0")
	s.wantLatest("1.10.0", mirror.Active)

	edited := registrytest.At(notes, "1.2.0", notesURL)
	edited.Title = "Notes"
	s.Edit(edited)
	s.wantChanges(s.sync(false), finding.Passed, "edited 1.2.0")

	s.Erase(notes, "")
	s.wantChanges(s.sync(false), finding.Passed)
	s.wantChanges(s.sync(true), finding.Passed, "erased 1.10.0", "erased 1.2.0")
	s.wantChanges(s.sync(true), finding.Passed)
	s.wantLatest("1.10.0", mirror.Deleted)

	s.Publish(registrytest.At(notes, "1.10.0", "https://other.example/mcp"))
	s.wantChanges(s.sync(false), finding.Failed, "redirected 1.10.0", "restored 1.10.0")
	if len(must(s.Find(t.Context(), notesURL))) != 0 ||
		len(must(s.Find(t.Context(), "https://OTHER.example:443/mcp/"))) != 1 {
		t.Error("the server is not found at its new URL only")
	}
	var exported bytes.Buffer
	must(must(ledger.Open(state.Open())).Export(t.Context(), &exported))
	if strings.Count(exported.String(), `"kind":"listing"`) != 2 {
		t.Errorf("the ledger holds:\n%s", &exported)
	}
}

func TestIncrementsAgreeWithTheRegistry(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s, published := newSite(t), []string{}
		for range 8 {
			version := rapid.SampledFrom([]string{"1.2.0", "1.10.0", "2.0.0-rc.1", "nightly"}).Draw(rt, "version")
			switch {
			case !slices.Contains(published, version):
				published = append(published, version)
				s.Publish(registrytest.At(notes, version))
			case rapid.Bool().Draw(rt, "delete"):
				s.Delete(notes, version, "")
			default:
				s.Restore(notes, version)
			}
			if rapid.Bool().Draw(rt, "wait") {
				continue
			}
			s.sync(false)
			w := httptest.NewRecorder()
			s.ServeHTTP(w, httptest.NewRequest(http.MethodGet,
				"/v0.1/servers/com.example%2Fnotes/versions/latest?include_deleted=true", nil))
			var want map[string]map[string]any
			if err := json.Unmarshal(w.Body.Bytes(), &want); err != nil {
				rt.Fatal(err)
			}
			if got := must(s.Servers(t.Context()))[0].Version; got != want["server"]["version"] {
				rt.Fatalf("the latest is %s, want %s", got, w.Body)
			}
		}
	})
}

func TestChangeBehindTheCursor(t *testing.T) {
	s := newSite(t)
	s.Publish(registrytest.At(notes, "1.0.0"))
	s.fill(150)
	s.intercept = func(http.ResponseWriter, *http.Request) bool {
		if s.requests == 2 {
			s.Delete(notes, "", "")
			s.Advance(time.Hour)
			s.Publish(registrytest.At("org.example/zz", "1.0.0"))
		}
		return false
	}
	s.sync(false)
	s.wantChanges(s.sync(false), finding.Passed, "deleted 1.0.0")
}

func TestInterruptedChangeOfRegistry(t *testing.T) {
	s := newSite(t)
	must(registry.Sync(t.Context(), "../../../examples/registry.json", registry.Options{State: state.Open()}))
	s.fill(250)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := must(registry.Sync(ctx, base, registry.Options{State: state.Open(), Transport: s, Progress: func(int) {
		if other := s.sync(false); other.Stopped != "another sync is running" {
			t.Errorf("a second sync gave %+v", other)
		}
		cancel()
	}}))
	if n := len(must(s.Servers(t.Context()))); r.Stopped != "interrupted" || r.Read != 100 || n != 4 {
		t.Fatalf("%+v left %d servers", r, n)
	}
	if r := s.sync(false); !r.Full || r.Replaced == "" || len(r.Changes) > 0 || len(must(s.Servers(t.Context()))) != 250 {
		t.Fatalf("%+v", r)
	}
}

func TestWeeklyCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		for _, want := range []bool{true, false, true, false} {
			if r := s.sync(false); r.Full != want {
				t.Fatalf("%+v", r)
			}
			time.Sleep(4 * 24 * time.Hour)
		}
	})
}

func TestFaultyRegistry(t *testing.T) {
	for name, c := range map[string]struct {
		status              int
		header, value, body string
		times, requests     int
		waits               time.Duration
		stopped             string
	}{
		"backoff": {status: 503, times: 3, requests: 4, waits: 7 * time.Second},
		"seconds": {status: 429, header: "Retry-After", value: "90", times: 1, requests: 2, waits: 90 * time.Second},
		"date": {
			status: 429, header: "Retry-After", value: "Sat, 01 Jan 2000 00:02:00 GMT", times: 1, requests: 2,
			waits: 2 * time.Minute,
		},
		"for too long": {
			status: 429, header: "Retry-After", value: "99999999999999", times: 9, requests: 1, stopped: "left alone",
		},
		"down":      {status: 500, times: 9, requests: 5, waits: 15 * time.Second, stopped: "after 5 attempts"},
		"not found": {status: 404, times: 9, requests: 1, stopped: "404"},
		"redirect": {
			status: 302, header: "Location", value: "http://127.0.0.1:2/", times: 9, requests: 1, stopped: "302",
		},
		"no list": {status: 200, body: `{}`, times: 9, requests: 1, stopped: "not a list"},
		"huge":    {status: 200, body: strings.Repeat(" ", 33<<20), times: 9, requests: 1, stopped: "too large"},
		"cursor": {
			status: 200, body: `{"servers":[],"metadata":{"nextCursor":"a"}}`, times: 9, requests: 2,
			stopped: "repeats a cursor",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := newSite(t), time.Now()
				s.intercept = func(w http.ResponseWriter, r *http.Request) bool {
					if !strings.HasPrefix(r.UserAgent(), "Sentinel/") {
						t.Errorf("User-Agent: %s", r.UserAgent())
					}
					if s.requests > c.times {
						return false
					}
					w.Header().Set(c.header, c.value)
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.body)
					return true
				}
				r, waited := s.sync(false), time.Since(start)
				if s.requests != c.requests || waited < c.waits || waited > c.waits*5/4 ||
					!strings.Contains(r.Stopped, c.stopped) || !must(s.Checkpoint(t.Context())).Synced.IsZero() != (c.stopped == "") {
					t.Errorf("%+v after %d requests and %s", r, s.requests, waited)
				}
			})
		})
	}
}

func TestBadRecordsHideNoOther(t *testing.T) {
	s := newSite(t)
	s.Publish(registrytest.At(notes, "1.0.0"))
	s.sync(false)
	s.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, `{"servers":[7,null,{"server":{"name":"no name","version":"1"}},
			{"server":{"name":"com.example/notes","version":"1.0.0","remotes":{}}},
			{"server":{"name":"com.example/twice","version":"1","version":"2"}},
			{"server":{"name":"com.example/half","version":"1","title":"\ud800"}},
			{"server":{"name":"com.example/good","version":"1.10.0"}},
			{"server":{"name":"com.example/good","version":"1.2.0"}}]}`)
		return true
	}
	r := s.sync(true)
	s.wantChanges(r, finding.Unchecked)
	if all := must(s.Servers(t.Context())); len(r.Unreadable) != 6 || len(all) != 2 || all[0].Version != "1.10.0" {
		t.Errorf("%+v left %+v", r, all)
	}
}

func TestOpenRemotes(t *testing.T) {
	type inputs = map[string]registrytest.Input
	const templated = "https://{a}.example/mcp"
	s, server := newSite(t), registrytest.At(notes, "1.0.0")
	server.Remotes = []registrytest.Remote{
		{Type: "sse", URL: notesURL, Headers: []registrytest.Input{{Name: "X-Optional"}}},
		{Type: "streamable-http", URL: templated, Variables: inputs{"a": {Default: "notes"}}},

		{Type: "websocket", URL: notesURL},
		{Type: "sse", URL: "file:///notes"},
		{Type: "sse", URL: templated, Variables: inputs{"a": {}}},
		{Type: "sse", URL: templated, Variables: inputs{"a": {Default: "notes", Required: true}}},
		{Type: "sse", URL: notesURL, Headers: []registrytest.Input{{Name: "X-Key", Required: true}}},
		{Type: "sse", URL: notesURL, Headers: []registrytest.Input{{
			Name: "X-Key", Value: "{k}", Variables: inputs{"k": {Secret: true}},
		}}},
	}
	s.Publish(server)
	s.sync(false)
	for i, r := range must(s.Servers(t.Context()))[0].Remotes {
		if r.Open != (i < 2) || r.Open && r.URL != notesURL {
			t.Errorf("remote %d: %+v", i, r)
		}
	}
}

func TestWithdrawn(t *testing.T) {
	s, server := newSite(t), registrytest.At(notes, "2.0.0", notesURL)
	server.Packages = []registrytest.Package{{Type: "pypi", Identifier: "Example_Notes", Version: "2.0.0"}}
	s.Publish(server, registrytest.At(notes, "1.0.0", notesURL))
	remote := mirror.Remote{URL: notesURL}.Address()
	release := mirror.Package{Type: "pypi", Identifier: "example-notes", Version: "2.0.0"}.Address()
	want := func(ofRemote, ofRelease mirror.Status) {
		t.Helper()
		s.sync(false)
		got := must(s.Withdrawn(t.Context(), []mirror.Address{remote, release}))
		if got[remote].Status != ofRemote || got[release].Status != ofRelease {
			t.Fatalf("got %+v and %+v", got[remote], got[release])
		}
	}
	want("", "")
	s.Deprecate(notes, "2.0.0", "")
	want(mirror.Deprecated, mirror.Deprecated)
	s.Delete(notes, "2.0.0", "")
	want("", mirror.Deleted)
	s.Delete(notes, "", "")
	want(mirror.Deleted, mirror.Deleted)
	s.Publish(registrytest.At("com.example/renamed", "1.0.0", notesURL))
	want("", mirror.Deleted)

	db := must(bbolt.Open(catalogueFile(), 0o600, nil))
	defer db.Close()
	start := time.Now()
	if _, err := s.Withdrawn(t.Context(), nil); err == nil || time.Since(start) > 5*time.Second {
		t.Errorf("a locked catalogue gave %v after %s", err, time.Since(start))
	}
}

func TestUnreadableCatalogue(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"junk":      func([]byte) []byte { return []byte("junk") },
		"truncated": func(db []byte) []byte { return db[:3*os.Getpagesize()] },
		"zeroed":    func(db []byte) []byte { clear(db[2*os.Getpagesize():]); return db },
		"newer":     func(db []byte) []byte { return bytes.ReplaceAll(db, []byte("catalogue/1"), []byte("catalogue/2")) },
	} {
		t.Run(name, func(t *testing.T) {
			s, want := newSite(t), database.ErrDamaged
			s.fill(300)
			s.sync(false)
			if err := os.WriteFile(catalogueFile(), damage(must(os.ReadFile(catalogueFile()))), 0o600); err != nil {
				t.Fatal(err)
			}
			if name == "newer" {
				want = mirror.ErrFormat
			}
			_, errRead := s.Servers(t.Context())
			_, errSync := registry.Sync(t.Context(), base, registry.Options{State: state.Open(), Transport: s})
			if !errors.Is(errRead, want) || !errors.Is(errSync, want) {
				t.Errorf("got %v and %v", errRead, errSync)
			}
		})
	}
}

func BenchmarkTenThousand(b *testing.B) {
	b.Setenv("SENTINEL_STATE_DIR", b.TempDir())
	s := site{Registry: new(registrytest.Registry), Mirror: must(mirror.Open(state.Open()))}
	s.fill(10_000)
	s.Advance(time.Hour)
	server := httptest.NewServer(s.Registry)
	defer server.Close()
	measure := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
	measure("first crawl", func() {
		os.Remove(catalogueFile())
		must(registry.Sync(b.Context(), server.URL, registry.Options{State: state.Open()}))
	})
	measure("increment", func() { must(registry.Sync(b.Context(), server.URL, registry.Options{State: state.Open()})) })
	measure("servers", func() { must(s.Servers(b.Context())) })
	measure("withdrawn", func() {
		must(s.Withdrawn(b.Context(), []mirror.Address{mirror.Remote{URL: "https://s7.example/mcp"}.Address()}))
	})
}

func catalogueFile() string { return filepath.Join(os.Getenv("SENTINEL_STATE_DIR"), "catalogue.db") }
