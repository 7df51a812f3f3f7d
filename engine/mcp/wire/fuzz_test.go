package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
)

// deliveries returns the text as it arrives at once, and a byte at a time.
func deliveries(text string) []io.Reader {
	return []io.Reader{strings.NewReader(text), iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(text)))}
}

func FuzzLines(f *testing.F) {
	f.Add("\ufeff{}\r\n\n[1]\r\r\nlast")
	f.Fuzz(func(t *testing.T, text string) {
		var want []string
		for line := range strings.Lines(text) {
			want = append(want, strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff"))
		}
		for _, r := range deliveries(text) {
			var kept [][]byte
			lines := NewLineReader(r)
			for line, err := lines.Next(); err == nil; line, err = lines.Next() {
				kept = append(kept, line)
			}
			if !slices.EqualFunc(kept, want, func(a []byte, b string) bool { return string(a) == b }) {
				t.Fatalf("got %q, want %q", kept, want)
			}
		}
	})
}

var endOfLine = regexp.MustCompile("\r\n|\r|\n")

// wholeEvents reads a stream that is all there, as the HTML standard describes.
func wholeEvents(text string) (events [][2]string, lastID string) {
	lines := endOfLine.Split(strings.TrimPrefix(text, "\ufeff"), -1)
	var name, data, id string
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			data = strings.TrimSpace(data)
			if data != "" {
				events = append(events, [2]string{name, data})
			}
			name, data, lastID = "", "", id
		case field == "event":
			name = value
		case field == "data":
			data += value + "\n"
		case field == "id":
			id = value
		}
	}
	return events, lastID
}

func FuzzEvents(f *testing.F) {
	f.Add("\ufeffid: 1\r\nevent: a\rdata: {\ndata:}\r\n\r\n: note\n\ndata\n\nid: 2\ndata: cut")
	f.Add("data: 1\r\r\ndata: 2\n\r")
	f.Fuzz(func(t *testing.T, text string) {
		want, wantID := wholeEvents(text)
		for _, r := range deliveries(text) {
			var stream eventStream
			var got [][2]string
			for e, err := range stream.read(r) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, [2]string{e.name, string(e.data)})
			}
			if !slices.Equal(got, want) || stream.lastID != wantID {
				t.Fatalf("got %q up to %q, want %q up to %q", got, stream.lastID, want, wantID)
			}
		}
	})
}

// FuzzDecode checks that a reader which ignores case, and takes the last duplicate, agrees with Decode
// on every message that is accepted and then sent on.
func FuzzDecode(f *testing.F) {
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"a\\u0062\",\"params\":{\"a\":\r\n[1]}}"))
	f.Add([]byte(`{"id":"x","result":{"text":"\ud83d"},"error":null}`))
	f.Add([]byte(`{"id":null,"error":{"code":-1,"message":"m","data":[]}}`))
	f.Add([]byte(`{"method":"a","Method":"b"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			return
		}
		sent := m.Append(nil)
		if _, err := Decode(sent); err != nil || bytes.ContainsAny(sent, "\r\n") {
			t.Fatalf("%q is not one message: %v", sent, err)
		}
		unbroken := strings.NewReplacer("\r", " ", "\n", " ").Replace
		same := func(a, b []byte) bool { return unbroken(string(a)) == unbroken(string(b)) }
		for _, text := range [][]byte{bytes.TrimSpace(data), sent} {
			var lenient struct {
				Method             string
				ID, Params, Result json.RawMessage
			}
			if err := json.Unmarshal(text, &lenient); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			if lenient.Method != string([]rune(m.Method)) || !same(lenient.ID, m.ID) ||
				m.Method != "" && !same(lenient.Params, m.Params.Bytes()) ||
				m.Result.IsObject() && !same(lenient.Result, m.Result.Bytes()) {
				t.Fatalf("%q is also read as %q", text, lenient)
			}
		}
	})
}

// FuzzBatch holds a batch to another reader, and skips no line in which that finds a message.
func FuzzBatch(f *testing.F) {
	f.Add([]byte(` [0, {"jsonrpc":"2.0","jsonrpc":1}, ["\ud83d"]] `))
	f.Add([]byte(`[{"id":1,"result":{}}] x`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want []json.RawMessage
		if jsontext.Value(data).Kind() != '[' {
			return
		}
		wantErr := json.Unmarshal(data, &want)
		got, err := split(data)
		if wantErr == nil && len(want) <= maxBatch &&
			(err != nil || !slices.EqualFunc(got, want, func(a jsontext.Value, b json.RawMessage) bool {
				return bytes.Equal(a, b)
			})) {
			t.Fatalf("got %q and error %v, want %q", got, err, want)
		}
		for _, part := range want {
			if m, err := Decode(part); err == nil && m.versioned && !meantAsMessage(data) {
				t.Fatalf("%q would be skipped", part)
			}
		}
	})
}
