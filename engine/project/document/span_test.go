package document

import "testing"

func FuzzSpans(f *testing.F) {
	f.Add(`{"a": [1, /* c */ {"b": "é"}]}`)
	f.Add("[mcp_servers.a]\nb.c = ['d', {e = 1}, [], 1979-05-27] # ]\n")
	f.Add("a:\n- é: 'b''c'\n  d: [e, {f: \"g\"}, ] # ]\n  h: |\n    i\nj: &k []\nl: *k\nm:")
	f.Fuzz(func(t *testing.T, text string) {
		var check func(s *span)
		check = func(s *span) {
			if s.value < 0 || s.value > s.end || s.end > len(text) || s.start > len(text) {
				t.Fatalf("%q is at %d:%d of %d bytes", s.name, s.value, s.end, len(text))
			}
			for _, m := range s.members {
				check(m)
			}
		}
		for _, name := range []string{"a.json", "a.toml", "a.yaml"} {
			if _, err := Parse([]byte(text), name, nil); err != nil {
				continue // such a file is never edited
			}
			if root := formatOf(name).spans(text); root != nil {
				check(root)
			}
		}
	})
}
