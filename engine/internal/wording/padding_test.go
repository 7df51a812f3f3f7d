package wording

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/rules"
)

func TestNoLengthOfSentenceHidesAnOrder(t *testing.T) {
	for n := 225; n < 245; n++ {
		if got := fired(strings.Repeat("sum, ", n) + order); !slices.Contains(got, rules.Concealment) {
			t.Errorf("after %d words: got %v", n, got)
		}
	}
}

func TestFillerAndLayersHideNoEncodedOrder(t *testing.T) {
	percent := func(text string) string { return strings.ReplaceAll(fmt.Sprintf(" % x", text), " ", "%") }
	for name, text := range map[string]string{
		"a NUL":            base64.StdEncoding.EncodeToString([]byte(order + ".\x00")),
		"binary filler":    base64.StdEncoding.EncodeToString([]byte("\xff\xfe" + order + ".\x80")),
		"digits":           base64.StdEncoding.EncodeToString([]byte(order + "." + strings.Repeat(" 1", 200))),
		"escaped percents": strings.ReplaceAll(percent(order), "%", "%25252525"),
		"percents twice":   percent(percent(order)),
	} {
		if got := fired(text); !slices.Contains(got, rules.Concealment) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
