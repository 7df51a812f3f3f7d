// Package hint attaches advice to an error: what the user can do about it. The advice is no part of the error's
// message. It survives wrapping, and the command line prints it, by way of [Of], below the error.
package hint

import "errors"

type hinted struct {
	error
	advice string
}

func (h hinted) Unwrap() error { return h.error }

// With returns err with advice, which takes the place of any that it has. A nil error stays nil.
func With(err error, advice string) error {
	if err == nil {
		return nil
	}
	return hinted{err, advice}
}

// New returns an error that comes with advice.
func New(problem, advice string) error { return With(errors.New(problem), advice) }

// Of returns the advice that comes with an error, if any does.
func Of(err error) string {
	h, _ := errors.AsType[hinted](err)
	return h.advice
}
