package lockfile

import (
	"bytes"
	"os"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// FuzzLock checks that a lock which was read, or made of any surface, is written so that it reads back the same.
func FuzzLock(f *testing.F) {
	v1, err := os.ReadFile("testdata/v1.lock")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(v1)
	f.Add([]byte(`{"protocolVersion":"2025-11-25","serverInfo":{"version":"1"},"instructions":null,` +
		`"tools":[{"name":"a\u202e##[","n":1e30},{"name":"a"},7,null]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		l, err := Parse("sentinel.lock", text)
		if err != nil {
			s, err := surface.Parse(text)
			if err != nil {
				return
			}
			l = &Lock{Servers: map[string]Entry{"a": {Surface: s}}}
		}
		first, err := l.encode()
		if err != nil {
			t.Fatal(err)
		}
		back, err := Parse("sentinel.lock", first)
		if err != nil || !Is(first) {
			t.Fatalf("%s %v", first, err)
		}
		for name, entry := range l.Servers {
			if back.Servers[name].Surface.Root() != entry.Surface.Root() {
				t.Fatalf("%q has another root in %s", name, first)
			}
		}
		if second, _ := back.encode(); !bytes.Equal(first, second) {
			t.Fatalf("%s\nbecomes\n%s", first, second)
		}
	})
}
