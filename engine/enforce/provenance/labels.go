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

// Named returns the label of that name, or zero if there is none.
func Named(name string) Labels {
	if i := slices.Index(Names, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Tainted reports whether the labels include text that an outsider may have written.
func (l Labels) Tainted() bool { return l&Retrieved != 0 }

// String returns the names of the labels, with spaces between them.
func (l Labels) String() string { return labelStrings[l] }

// labelStrings holds the String of every set of labels, so that recording a call builds none.
var labelStrings = func() (all [Retrieved << 1]string) {
	for set := range Retrieved << 1 {
		var names []string
		for _, name := range Names {
			if set&Named(name) != 0 {
				names = append(names, name)
			}
		}
		all[set] = strings.Join(names, " ")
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
			return fmt.Errorf("unknown label %q", name)
		}
		*l |= Named(name)
	}
	return nil
}
