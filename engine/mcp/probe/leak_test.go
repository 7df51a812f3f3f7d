package probe_test

import (
	"fmt"

	"go.uber.org/goleak"
)

// An example runs when every test has ended, parallel ones too.
func Example_noGoroutineOutlivesTheTests() {
	fmt.Println(goleak.Find(goleak.IgnoreAnyFunction("testing.runExample.func1")))
	// Output: <nil>
}
