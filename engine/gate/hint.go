package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/pin"
	"github.com/sentinel/sentinel/engine/probe"
	"github.com/sentinel/sentinel/engine/project"
)

// Error is an error that comes with advice on what to type.
type Error struct {
	Err  error
	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Hint returns the advice that comes with an error, if any does.
func Hint(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Hint
	}
	if e, ok := errors.AsType[*probe.Error](err); ok {
		return e.Hint
	}
	if e, ok := errors.AsType[*pin.Error](err); ok {
		return e.Hint
	}
	if missing, ok := errors.AsType[*project.MissingError](err); ok {
		return fmt.Sprintf("export %s, then run this again", strings.Join(missing.Variables, " and "))
	}
	return ""
}
