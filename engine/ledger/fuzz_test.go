package ledger

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzExport checks that a changed export never verifies as the original, spacing aside.
func FuzzExport(f *testing.F) {
	original := readFile(f, "testdata/v1/ledger.jsonl")
	entries := func(text []byte) (all []byte, _ Head, _ error) {
		head, err := walk(exportLines(bytes.NewReader(text)), func(e Entry) error {
			all = e.append(all)
			return nil
		})
		return all, head, err
	}
	want, end, err := entries(original)
	must(f, err)
	f.Add(uint16(1), uint8(0), []byte(" "))
	f.Add(uint16(2), uint8(1), []byte(`\u0073`))
	f.Add(uint16(1), uint8(0), []byte(`"seq":9,`))
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, insert []byte) {
		from := int(at) % len(original)
		changed := bytes.Join([][]byte{original[:from], insert, original[min(from+int(cut), len(original)):]}, nil)
		got, head, err := entries(changed)
		if err != nil || head != end {
			return
		}
		unspaced := func(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }
		if !bytes.Equal(got, want) || !bytes.Equal(unspaced(bytes.TrimPrefix(changed, []byte("\ufeff"))), unspaced(original)) {
			t.Fatalf("%q in place of %d bytes at %d goes unnoticed", insert, cut, from)
		}
	})
}

// FuzzJournalLine checks that any span is one line of ASCII that reads back, and that any start of it passes for a torn write.
func FuzzJournalLine(f *testing.F) {
	f.Add("é\"\n\U0001F600\x7f\xff ###[error]", uint16(300))
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		payload, err := (&Span{ID: 1, Kind: DecisionSpan, Text: text}).encode(nil)
		must(t, err)
		line := Head{}.next(DecisionSpan, payload).append(nil)
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) || bytes.Contains(line, []byte("##[")) {
			t.Fatalf("%q is not inert", line)
		}
		e, err := new(Head).follow(line)
		must(t, err)
		var span struct{ Text string }
		if must(t, json.Unmarshal(e.Payload, &span)); span.Text != string([]rune(text)) {
			t.Fatalf("got %q", span.Text)
		}
		if torn := line[:int(cut)%(len(line)+1)]; !tornAfter(Head{}, torn) {
			t.Fatalf("%q is taken for tampering", torn)
		}
	})
}
