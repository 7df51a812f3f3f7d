package evidence

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

const everyMember = `{"id":7,"kind":"decision","agent":"a","of":3,"label":"USER",
"parents":[1,2],"provenance":"RETRIEVED_CONTENT",
"taintedBy":2,"conversation":"c",
"method":"m","server":"s","name":"n","arguments":{"to":"é##["},"vouched":{"/b":"USER","/a":"SYSTEM"},
"channel":"sampling","declares":{},
"outcome":"deny","rule":"r","matches":[{}],"judged":true,"person":"p","monitor":true,
"result":[1.0],"bytes":9,"isError":true,"partial":true,
"outline":true,"facts":{"b":["é","\""],"a":[]},"local":true,"anonymous":true,"excerpt":"e",
"detector":"d","screened":"whole","flags":[{}],"score":0,"change":-5,"quarantined":true,
"text":"t","policy":{},"project":"p","version":"v","pid":1}`

func TestASpanIsEncodedAsByReflection(t *testing.T) {
	full := Span{PolicyHash: chain.Hash{1}, LockHash: chain.Hash{2}, ResultHash: chain.Hash{3}}
	must(t, json.Unmarshal([]byte(everyMember), &full))
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Fatalf("the example has no %s", field.Name)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		s := full
		s.Text = string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
		for field, value := range reflect.ValueOf(&s).Elem().Fields() {
			if field.Name != "Kind" && rapid.Bool().Draw(t, "without "+field.Name) {
				value.SetZero()
			}
		}
		want, errWant := chain.Encode(s)
		if got, err := s.encode(nil); err != nil || errWant != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %s, %v\nwant %s, %v", got, err, want, errWant)
		}
	})
}

func TestAJournalTakesSpansInAnyOrderUntilItEnds(t *testing.T) {
	t.Parallel()
	j := (&Store{Dir: t.TempDir()}).NewJournal(Span{ID: 1, Kind: StartSpan})
	late, early := Span{ID: 3, Kind: NoticeSpan, Text: "é"}, Span{ID: 2, Kind: NoticeSpan}
	must(t, errors.Join(j.Emit(late), j.Emit(early)))
	before, err := os.ReadFile(j.file.Name())
	must(t, err)
	must(t, j.Close())
	if j.Emit(Span{ID: 4}) == nil {
		t.Error("a span was taken after the end")
	}
	if after, _ := os.ReadFile(j.file.Name()); !bytes.Equal(before, after) || bytes.Count(after, []byte("\n")) != 3 {
		t.Errorf("the journal is\n%s", after)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
