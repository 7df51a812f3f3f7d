package ledger

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

const everyMember = `{"id":7,"kind":"decision","agent":"a","of":3,"label":"USER","parents":[1,2],"provenance":"RETRIEVED_CONTENT","taintedBy":2,
"method":"m","server":"s","name":"n","arguments":{"to":"é##["},"vouched":{"/b":"USER","/a":"SYSTEM"},"channel":"sampling","declares":{},
"outcome":"deny","rule":"r","matches":[{}],"judged":true,"person":"p","monitor":true,"result":[1.0],"bytes":9,"isError":true,"partial":true,
"detector":"d","screened":"whole","flags":[{}],"score":0,"change":-5,"quarantined":true,"text":"t","policy":{},"project":"p","version":"v","pid":1}`

func TestASpanIsEncodedAsByReflection(t *testing.T) {
	full := Span{PolicyHash: Hash{1}, LockHash: Hash{2}}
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
		want, errWant := encode(s)
		if got, err := s.encode(nil); err != nil || errWant != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %s, %v\nwant %s, %v", got, err, want, errWant)
		}
	})
}
