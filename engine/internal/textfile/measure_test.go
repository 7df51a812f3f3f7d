package textfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

func TestAPathIsTheKeysAboveAValueAndNotThoseBesideIt(t *testing.T) {
	key := `"` + strings.Repeat("k", textfile.MaxPath/2) + `":`
	for text, want := range map[string]error{
		`{` + key + `[{` + key + `0},{` + key + `0}],` + key + `{` + key + `0}}`: nil,
		`{` + key + `[0,{"a":0,` + key + `{"k":0}}]}`:                            textfile.ErrPath,
	} {
		if _, err := textfile.Measure([]byte(text)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func FuzzMeasure(f *testing.F) {
	f.Add([]byte(`{"a\\":[1,{},"\",[",[]], /* , */ "b":null,} // end`))
	f.Fuzz(func(t *testing.T, text []byte) {
		plain, err := textfile.StripComments(text)
		v, _ := tree.Parse(plain)
		if err != nil || v == nil {
			return
		}
		want := 0
		for inner := range v.All() {
			want++
			if inner.Kind() >= tree.Array && len(inner.Items())+len(inner.Members()) == 0 {
				want++
			}
		}
		if got, _ := textfile.Measure(plain); got != want {
			t.Fatalf("got %d values, want %d", got, want)
		}
	})
}
