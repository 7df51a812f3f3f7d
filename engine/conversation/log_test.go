package conversation

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store { return &Store{dir: t.TempDir() + "/conversations"} }

func openLog(t *testing.T, s *Store, ref Ref) *Log {
	l := s.Log(ref)
	t.Cleanup(l.Close)
	return l
}

// source returns the source of a log's taint as it is now, or "".
func source(t rapid.TB, l *Log) string {
	t.Helper()
	_, err := l.Refresh()
	must(t, err)
	if taint := l.State().Taint; taint != nil {
		return taint.Source
	}
	return ""
}

func prompts(texts ...string) func(*State) Texts {
	return func(*State) Texts { return Texts{Prompts: texts} }
}

func reset(s *State) Texts {
	s.Reset("a test")
	return Texts{}
}

// Whatever a client and its proxies do in turn, each proxy sees the taint and the prompts of the current conversation.
func TestProxiesAgreeWithAModel(t *testing.T) {
	client, err := FindClient()
	must(t, err)
	rapid.Check(t, func(rt *rapid.T) {
		s := newStore(t)
		type model struct {
			taint   string
			prompts []string
		}
		current := new(model)
		named := map[string]*model{}
		proxies := []*Log{s.Log(client.Current()), s.Log(client.Current())}
		defer proxies[0].Close()
		defer proxies[1].Close()
		for step := range rapid.IntRange(1, 12).Draw(rt, "steps") {
			proxy := proxies[rapid.IntRange(0, 1).Draw(rt, "proxy")]
			text := fmt.Sprint("text ", step)
			switch name := rapid.SampledFrom([]string{"taint", "prompt", "reset", "a", "b"}).Draw(rt, "step"); name {
			case "taint":
				must(rt, proxy.Update(Taints(&Taint{Source: text})))
				if current.taint == "" {
					current.taint = text
				}
			case "prompt":
				must(rt, proxy.Update(prompts(text)))
				current.prompts = append(current.prompts, text)
			case "reset":
				must(rt, proxy.Update(reset))
				*current = model{}
			default:
				must(rt, s.Enter(client, Named(name), Started, prompts()))
				if len(named) == 0 {
					named[name] = current
				} else if named[name] == nil {
					named[name] = new(model)
				}
				current = named[name]
			}
			late := s.Log(client.Current())
			for _, l := range append(proxies, late) {
				if got := source(rt, l); got != current.taint {
					rt.Fatalf("the taint is %q, want %q", got, current.taint)
				}
			}
			late.Close()
			if got := late.TakeTexts().Prompts; !slices.Equal(got, current.prompts) {
				rt.Fatalf("the prompts are %q, want %q", got, current.prompts)
			}
		}
	})
}

func TestALogIsBoundedAndSealed(t *testing.T) {
	s := newStore(t)
	writer, reader := openLog(t, s, Named("one")), openLog(t, s, Named("one"))
	must(t, writer.Update(Taints(&Taint{Source: "a mail"})))
	source(t, reader)
	var last string
	for i := range 12 {
		last = fmt.Sprint("Mail ann ", i, strings.Repeat(" ", 1<<20))
		must(t, writer.Update(prompts(last)))
	}
	content, err := os.ReadFile(s.path(Named("one").ID + logSuffix))
	must(t, err)
	if len(content) > maxLogSize || bytes.Contains(content, []byte("Mail ann")) {
		t.Errorf("the file has %d bytes, and starts %.200s", len(content), content)
	}
	if got := source(t, reader); got != "a mail" || !slices.Contains(reader.TakeTexts().Prompts, last) {
		t.Errorf("after a rewrite the taint is %q, or the last prompt is gone", got)
	}
	other := openLog(t, s, Named("one").SealedWith("another token"))
	if got := source(t, other); got != "a mail" || other.TakeTexts().Prompts != nil {
		t.Errorf("with another key the taint is %q, or there are prompts", got)
	}
}

func TestDamageTaintsUntilAReset(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return nil },
		"cut":         func(b []byte) []byte { return b[:len(b)-3] },
		"half a line": func(b []byte) []byte { return append(b, `{"state":{"tai`...) },
		"overwritten": func(b []byte) []byte { return bytes.Repeat([]byte{0}, len(b)+1) },
	} {
		s := newStore(t)
		running := openLog(t, s, Named("one"))
		source(t, running)
		path := s.path(Named("one").ID + logSuffix)
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, damage(content), 0o600))
		if source(t, running) == "" || source(t, openLog(t, s, Named("one"))) == "" {
			t.Errorf("%s: the conversation is clean", name)
		}
		must(t, running.Update(reset))
		if got := source(t, openLog(t, s, Named("one"))); got != "" {
			t.Errorf("%s: after a reset the taint is %q", name, got)
		}
	}
}

func TestDeletingTheFilesIsNoReset(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	client, err := FindClient()
	must(t, err)
	s := newStore(t)
	reader, sender := openLog(t, s, client.Current()), openLog(t, s, client.Current())
	source(t, sender)
	must(t, reader.Update(Taints(&Taint{Source: "a mail"})))
	must(t, os.RemoveAll(s.dir))
	if source(t, sender) != "a mail" || source(t, openLog(t, s, client.Current())) != "a mail" {
		t.Error("the taint is gone")
	}
}

func TestPrune(t *testing.T) {
	client, err := FindClient()
	must(t, err)
	ended := Process{name: client.name + "0"} // an earlier process with the same pid
	s := newStore(t)
	mail := Taints(&Taint{Source: "a mail"})
	must(t, s.Enter(client, Named("live"), Started, prompts("a")))
	must(t, s.Enter(ended, Named("heard"), Started, mail))
	hosted := s.Log(Named("hosted"))
	must(t, hosted.Update(mail))
	hosted.Close()
	for _, name := range []string{"heard", "hosted"} {
		must(t, os.Chtimes(s.path(Named(name).ID+logSuffix), time.Time{}, time.Now().Add(-Lifetime-time.Hour)))
	}
	s.Prune()

	var got []string
	entries, err := os.ReadDir(s.dir)
	must(t, err)
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	want := []string{
		client.name + clientSuffix, client.name + logSuffix, Named("live").ID + logSuffix, Named("hosted").ID,
	}
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
	must(t, s.Enter(client, Named("heard"), Resumed, prompts()))
	if source(t, openLog(t, s, client.Current())) == "" || source(t, openLog(t, s, Named("hosted"))) == "" {
		t.Error("a conversation is clean for having been pruned")
	}
}

func FuzzApply(f *testing.F) {
	f.Add([]byte(`{"state":{"taint":{"source":"a"}}}` + "\n" + `{"kind":"prompt","sealed":"AAAA"}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		l := Log{ref: Named("one")}
		l.apply(lines)
		if texts := l.TakeTexts(); texts.Prompts != nil || texts.Trusted != nil {
			t.Errorf("texts that no key has sealed vouch: %q", texts)
		}
	})
}
