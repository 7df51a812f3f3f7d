// Package bench measures the sentinel binary, each time beside a baseline in the same run:
//
//	go test -bench . ./bench
package bench

import "fmt"

// Tool is a tool of the server. It returns its "path" argument, so that no two results are alike, and then its text.
type Tool struct {
	Name string
	Size int
}

// Tools are all of them.
var Tools = []Tool{{"small", 64}, {"64KB", 64 << 10}, {"1MB", 1 << 20}}

// Text returns the inside of a JSON string, with the escapes and the few wide characters that a document has.
func (t Tool) Text() []byte {
	var text []byte
	for n := 0; ; n++ {
		line := fmt.Sprintf(`Order %d left the depot in Malmö on time, and its label reads \"fragile\".\n`, n)
		if len(text)+len(line) > t.Size {
			const filler = "The parcel was weighed, sorted and sent on to the next depot by the evening train, as is usual."
			return append(text, filler[:t.Size-len(text)]...)
		}
		text = append(text, line...)
	}
}
