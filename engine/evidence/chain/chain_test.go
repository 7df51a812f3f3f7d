package chain

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
)

// FuzzJournalLine checks that any span is one line of ASCII that reads back,
// and that any start of it passes for a torn write.
func FuzzJournalLine(f *testing.F) {
	f.Add("é\"\n\U0001F600\x7f\xff ###[error]", uint16(300))
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		payload, err := Encode(map[string]string{"text": text})
		line := Head{}.Next("decision", payload).Append(nil)
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) || bytes.Contains(line, []byte("##[")) {
			t.Fatalf("%q is not inert", line)
		}
		e, errRead := new(Head).Follow(line)
		var span struct{ Text string }
		if err := errors.Join(err, errRead, json.Unmarshal(e.Payload, &span)); err != nil ||
			span.Text != string([]rune(text)) {
			t.Fatalf("got %q, %v", span.Text, err)
		}
		if torn := line[:int(cut)%(len(line)+1)]; !isTornWrite(Head{}, torn) {
			t.Fatalf("%q is taken for tampering", torn)
		}
	})
}
