package ledger

import (
	"bytes"
	"testing"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// FuzzExport checks that a changed export never verifies as the original, spacing aside.
func FuzzExport(f *testing.F) {
	original := readFile(f, "testdata/v1/ledger.jsonl")
	entries := func(text []byte) (all []byte, _ chain.Head, _ error) {
		head, err := chain.Walk(chain.Head{}, chain.Lines(bytes.NewReader(text)), func(e chain.Entry) error {
			all = e.Append(all)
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
		if !bytes.Equal(got, want) ||
			!bytes.Equal(unspaced(bytes.TrimPrefix(changed, []byte("\ufeff"))), unspaced(original)) {
			t.Fatalf("%q in place of %d bytes at %d goes unnoticed", insert, cut, from)
		}
	})
}
