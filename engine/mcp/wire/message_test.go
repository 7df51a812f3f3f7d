package wire

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

func TestDecodeRefusesWhatReadersCouldTakeInTwoWays(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":1,"result":{},"result":{}}`:           "duplicate key",
		`{"id":1,"result":{"a":[{"b":1,"b":2}]}}`:    `duplicate key at "/result/a/0/b"`,
		`{"id":1,"result":{},"Result":{}}`:           "only by case",
		`{"id":1,"result":{},"reſult":{}}`:           "only by case",
		`{"id":1,"ID":2}`:                            "only by case",
		`{"id":1,"result":{},"error":{"code":1}}`:    "a result and also",
		`{"id":1,"result":{},"method":"roots/list"}`: "a result and also",
		`{"id":1,"result":{}}{"id":2,"result":{}}`:   "not valid JSON",
		`{"method":7}`:                               "not JSON-RPC",
	} {
		if m, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || m.ID != nil {
			t.Errorf("%s: got %v and error %v, want only an error with %q", text, m, err, want)
		}
	}
}

func TestDecodeKeepsBytes(t *testing.T) {
	const result = `{"b": 9007199254740993, "a":"\u0041", "c":1.0}`
	m, err := Decode([]byte(`{"id":1,"result":` + result + `,"error":null,"extra":[1]}`))
	if err != nil || string(m.Result.Bytes()) != result {
		t.Errorf("got %v and error %v", m, err)
	}
}

func TestAnErrorCountsTowardsTheSize(t *testing.T) {
	text := `{"id":1,"error":{"code":1,"message":"m","extra":"` + strings.Repeat("x", 1000) + `"}}`
	if m, err := Decode([]byte(text)); err != nil || m.Size() < len(text) {
		t.Errorf("got %d for %d bytes, and error %v", m.Size(), len(text), err)
	}
}

func TestALongListCostsNoMemory(t *testing.T) {
	line := []byte("[" + strings.Repeat("0,", 1<<20) + `{"jsonrpc":"2.0"}]`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	meant := meantAsMessage(line)
	_, err := split(line)
	runtime.ReadMemStats(&after)
	spent := after.TotalAlloc - before.TotalAlloc
	if !meant || !errors.Is(err, errLongBatch) || spent > uint64(len(line)) {
		t.Errorf("got %v and error %v, for %d bytes", meant, err, spent)
	}
}

func TestMeantAsMessage(t *testing.T) {
	for line, want := range map[string]bool{
		``:                                       false,
		`Listening on stdio`:                     false,
		`{"level":"info","id":1}`:                false,
		`[debug] {"jsonrpc":"2.0"}`:              false,
		`{'jsonrpc': '2.0'}`:                     false,
		` {"jsonrpc":"2.0"}`:                     true,
		`{"id":1,"result":{}}`:                   true,
		`{"ID":1,"Result":{}}`:                   true,
		`[{"jsonrpc":"2.0"}]`:                    true,
		`{"result":{"a":NaN},"jsonrpc":"2.0"}`:   true,
		`[{"result":{"a":NaN},"jsonrpc":"2.0"}]`: true,
	} {
		if got := meantAsMessage([]byte(line)); got != want {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}

func TestIDKey(t *testing.T) {
	for id, want := range map[string]bool{
		`1`: true, `1.0`: true, `1e0`: true, `"1"`: true, `" 01"`: true, `"0x1"`: true,
		`1.5`: false, `2`: false, `"one"`: false, `null`: false, ``: false,
	} {
		if got := idNumber(jsontext.Value(id)) == 1; got != want {
			t.Errorf("id %s answers request 1: got %v, want %v", id, got, want)
		}
	}
}

func TestEvents(t *testing.T) {
	for _, c := range []struct {
		text   string
		events []string
		after  eventStream
	}{
		{"data: a\n\n: comment\nevent: endpoint\ndata:b\ndata: c\n\n", []string{":a", "endpoint:b\nc"}, eventStream{}},
		{"\ufeffdata: a\r\n\r\ndata: b\r\rdata: c\r\n\n", []string{":a", ":b", ":c"}, eventStream{}},
		{"id: 1\nretry: 250\nevent: lost\ndata:\n\ndata: a\n\n", []string{":a"}, eventStream{"1", 250 * time.Millisecond}},
		{"id: 1\ndata: a\n\nid: 2\ndata: cut\n", []string{":a"}, eventStream{lastID: "1"}},
	} {
		for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			var stream eventStream
			var got []string
			for e, err := range stream.read(r) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, fmt.Sprintf("%s:%s", e.name, e.data))
			}
			if !slices.Equal(got, c.events) || stream != c.after {
				t.Errorf("%q: got %q and %v, want %q and %v", c.text, got, stream, c.events, c.after)
			}
		}
	}
}
