package shield

import (
	"context"

	"github.com/sentinel/sentinel/engine/classify/wording"
)

type local struct{}

// Local returns the detector that needs no network. A sieve passes once over
// every text, and the wording rules read the stretches that it picks.
func Local() Detector { return local{} }

func (local) Name() string { return "local" }

func (local) Screen(ctx context.Context, texts []string) (Result, error) {
	var v Result
	for _, text := range texts {
		for s := newSieve(text); !s.done(); {
			if ctx.Err() != nil {
				return v, nil
			}
			for _, piece := range pieces(s.next()) {
				if ctx.Err() != nil {
					return v, nil
				}
				for _, found := range wording.ReadResult(piece) {
					v.add(Flag{string(found.Rule), found.Message, found.Evidence, found.Confident})
				}
			}
		}
	}
	v.Complete = true
	return v, nil
}
