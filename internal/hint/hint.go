// Package hint lets an error say what to type next.
package hint

import "errors"

type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

// With returns err with advice, which takes the place of any that it has. A nil error stays nil.
func With(err error, advice string) error {
	if err == nil {
		return nil
	}
	return advised{err, advice}
}

// New returns an error that comes with advice.
func New(problem, advice string) error { return With(errors.New(problem), advice) }

// Of returns the advice that comes with an error, if any does.
func Of(err error) string {
	a, _ := errors.AsType[advised](err)
	return a.advice
}
