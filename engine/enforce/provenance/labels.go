package provenance

import (
	"fmt"
	"slices"
	"strings"
)

// Labels is a set of the sources that something may derive from.
type Labels uint8

// The labels.
const (
	System    Labels = 1 << iota // the output of a trusted tool, or a declassified value
	User                         // what the user wrote
	Agent                        // what the model wrote
	Retrieved                    // anything else that a server wrote
)

// Names are the labels as policies spell them, in the order of their bits.
var Names = []string{"SYSTEM", "USER", "AGENT", "RETRIEVED_CONTENT"}

// Named returns the label of that name, or none.
func Named(name string) Labels {
	if i := slices.Index(Names, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Tainted reports whether an outsider may have had a say.
func (l Labels) Tainted() bool { return l&Retrieved != 0 }

func (l Labels) String() string { return spellings[l] }

var spellings = func() (all [Retrieved << 1]string) {
	for l := range Retrieved << 1 {
		all[l] = strings.Join(slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return l&Named(name) == 0 }), " ")
	}
	return all
}()

// MarshalText implements encoding.TextMarshaler.
func (l Labels) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Labels) UnmarshalText(text []byte) error {
	*l = 0
	for name := range strings.FieldsSeq(string(text)) {
		if Named(name) == 0 {
			return fmt.Errorf("there is no label %q", name)
		}
		*l |= Named(name)
	}
	return nil
}
