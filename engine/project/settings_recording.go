package project

import (
	"strconv"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Recording says how much of a call goes into the proxy's journal.
type Recording string

// The values of "record".
const (
	RecordMinimal Recording = "minimal"
	RecordFull    Recording = "full"
)

// Retention says when the journals of a project's runs are pruned. A zero member sets no bound.
type Retention struct {
	MaxAge  time.Duration // since a run's last span
	MaxSize int64         // in bytes, of all the project's journals together
}

// IsZero reports whether there is no bound.
func (r Retention) IsZero() bool { return r == Retention{} }

var (
	ageUnits = map[string]int64{
		"s": int64(time.Second),
		"m": int64(time.Minute),
		"h": int64(time.Hour),
		"d": int64(24 * time.Hour),
	}
	sizeUnits = map[string]int64{"KB": 1e3, "MB": 1e6, "GB": 1e9}

	// Five digits of the largest unit still fit an int64.
	quantity = lazyregexp.New(`^([1-9]\d{0,4}) ?([A-Za-z]+)$`)
)

func readRecording(n document.Node) Recording {
	if !n.IsSet() {
		return RecordMinimal
	}
	return document.OneOf(n, `value of "record"`, []Recording{RecordMinimal, RecordFull})
}

func readRetention(n document.Node) Retention {
	if n.Value.Text() != "" {
		n.Failf(`write retention: {max_age: 30d, max_size: 500MB}, or one of the two`)
	}
	n.Only("max_age", "max_size")
	return Retention{
		MaxAge:  time.Duration(readQuantity(n.Get("max_age"), ageUnits, "30d or 12h")),
		MaxSize: readQuantity(n.Get("max_size"), sizeUnits, "500MB or 2GB"),
	}
}

// readQuantity reads a whole number and its unit. It returns zero if n is not set.
func readQuantity(n document.Node, units map[string]int64, examples string) int64 {
	if !n.IsSet() {
		return 0
	}
	match := quantity.FindStringSubmatch(n.Text())
	if match == nil || units[match[2]] == 0 {
		n.Failf("%q must be a whole number and a unit, such as %s", n.At.Last(), examples)
		return 0
	}
	count, _ := strconv.ParseInt(match[1], 10, 64) // the pattern admits only digits
	return count * units[match[2]]
}
