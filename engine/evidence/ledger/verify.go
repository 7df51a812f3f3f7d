package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// Verification is the outcome of verifying evidence.
type Verification struct {
	Head   chain.Head `json:"head"` // the last entry that is sound
	Runs   []Run      `json:"runs"`
	Broken []*Broken  `json:"broken"`
	// Incomplete says what could not be checked.
	Incomplete []string `json:"incomplete"`
}

// Verify checks the ledger against the checkpoints, and each run's journal against the ledger.
// Broken evidence is in the result. An error means that the ledger could not be read.
func (l *Ledger) Verify(ctx context.Context, checkpoints ...Checkpoint) (*Verification, error) {
	runs, err := l.runsOnDisk()
	if err != nil {
		return nil, err
	}
	v, err := verifyChain(l.store.LinesAfter(ctx, 0), checkpoints, runs.addAnchor)
	if err != nil || len(v.Broken) > 0 { // the anchors after a break cannot be trusted
		return v, err
	}
	if err := l.store.CheckEnd(ctx); err != nil {
		v.Incomplete = append(v.Incomplete, err.Error())
	}
	for _, r := range runs.sorted(v.Head) {
		if ctx.Err() != nil {
			break
		}
		v.verifyRun(ctx, r)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return v, nil
}

// verifyRun adds a run to the verification. It returns no error, so that one unreadable journal hides no other.
func (v *Verification) verifyRun(ctx context.Context, r *Run) {
	incomplete := func(reason string) { v.Incomplete = append(v.Incomplete, "run "+r.ID+": "+reason) }
	err := r.Read(ctx, nil)
	if broken, ok := errors.AsType[*Broken](err); ok {
		v.Broken = append(v.Broken, broken)
	} else if err != nil {
		incomplete(err.Error())
	}
	if r.State == Pruning {
		incomplete(`its journal was deleted by a prune that is not on record yet; run "sentinel runs prune ` + r.ID + `"`)
	}
	if r.anchors == nil && r.Spans > 1 && r.State != Running {
		incomplete("no entry of the ledger vouches for its journal")
	}
	v.Runs = append(v.Runs, *r)
}

// VerifyExport checks an exported ledger against the checkpoints, or a journal by itself.
func VerifyExport(r io.Reader, checkpoints ...Checkpoint) (*Verification, error) {
	return verifyChain(chain.Lines(r), checkpoints, func(chain.Entry) error { return nil })
}

// verifyChain verifies a chain, holds it to each checkpoint, and calls each for every entry that is sound.
func verifyChain(
	lines iter.Seq2[[]byte, error], checkpoints []Checkpoint, each func(chain.Entry) error,
) (*Verification, error) {
	head, err := chain.Walk(chain.Head{}, lines, func(entry chain.Entry) error {
		for _, c := range checkpoints {
			if c.Seq == entry.Seq && c.Hash != entry.Hash {
				const cause = "the checkpoint has another hash here, so this entry or an earlier one was rewritten"
				return &Broken{Seq: entry.Seq, Cause: cause}
			}
		}
		return each(entry)
	})
	v := &Verification{Head: head}
	if broken, ok := errors.AsType[*Broken](err); ok {
		v.Broken = []*Broken{broken}
		return v, nil
	}
	if err != nil {
		return v, err
	}
	for _, c := range checkpoints {
		if c.Seq > head.Seq {
			cause := fmt.Sprintf("the checkpoint has %d entries, so the tail was cut", c.Seq)
			v.Broken = []*Broken{{Seq: head.Seq + 1, Cause: cause}}
			return v, nil
		}
	}
	if head.Seq == 0 {
		v.Incomplete = []string{"there is no entry to check"}
	}
	return v, nil
}

// Export writes the entries as they are stored, broken ones too, and returns how many it wrote.
// If entries are missing, it writes the rest and returns a [*Broken] for the first gap.
func (l *Ledger) Export(ctx context.Context, w io.Writer) (int, error) {
	written := 0
	var firstGap error
	for line, err := range l.store.LinesAfter(ctx, 0) {
		if errors.As(err, new(*Broken)) {
			if firstGap == nil {
				firstGap = err
			}
			continue
		}
		if err != nil {
			return written, err
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return written, err
		}
		written++
	}
	return written, firstGap
}
