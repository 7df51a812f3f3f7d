package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// Verification is the outcome of checking evidence.
type Verification struct {
	Head   chain.Head `json:"head"` // of what is sound
	Runs   []Run      `json:"runs"`
	Broken []*Broken  `json:"broken"`
	// Incomplete says what could not be checked.
	Incomplete []string `json:"incomplete"`
}

// sort files an error as broken evidence, and returns any other.
func (v *Verification) sort(err error) error {
	if broken, ok := errors.AsType[*Broken](err); ok {
		v.Broken = append(v.Broken, broken)
		return nil
	}
	return err
}

// verifyChain holds a chain to each checkpoint.
func verifyChain(lines iter.Seq2[[]byte, error], checkpoints []Checkpoint, each func(chain.Entry) error) (*Verification, error) {
	v := new(Verification)
	var err error
	v.Head, err = chain.Walk(chain.Head{}, lines, func(e chain.Entry) error {
		if slices.ContainsFunc(checkpoints, func(c Checkpoint) bool { return c.Seq == e.Seq && c.Hash != e.Hash }) {
			return &Broken{Seq: e.Seq, Cause: "the checkpoint has another hash here, so this entry or an earlier one was rewritten"}
		}
		return each(e)
	})
	for _, c := range checkpoints {
		if err == nil && c.Seq > v.Head.Seq {
			err = &Broken{Seq: v.Head.Seq + 1, Cause: fmt.Sprintf("the checkpoint has %d entries, so the tail was cut", c.Seq)}
		}
	}
	if err == nil && v.Head.Seq == 0 {
		v.Incomplete = []string{"there is no entry to check"}
	}
	return v, v.sort(err)
}

// VerifyExport checks an exported ledger, or a journal by itself.
func VerifyExport(r io.Reader, checkpoints ...Checkpoint) (*Verification, error) {
	return verifyChain(chain.Lines(r), checkpoints, func(chain.Entry) error { return nil })
}

// Verify checks the ledger, and each run's journal against it.
func (l *Ledger) Verify(ctx context.Context, checkpoints ...Checkpoint) (*Verification, error) {
	runs, err := l.journals()
	if err != nil {
		return nil, err
	}
	v, err := verifyChain(l.store.LinesAfter(ctx, 0), checkpoints, runs.note)
	if err != nil || len(v.Broken) > 0 { // the anchors past a break cannot be trusted
		return v, err
	}
	if err := l.store.CheckEnd(ctx); err != nil {
		v.Incomplete = append(v.Incomplete, err.Error())
	}
	for _, r := range runs.sorted(v.Head) {
		if err := v.sort(r.Read(ctx, nil)); err != nil { // one that cannot be read hides no other
			v.Incomplete = append(v.Incomplete, "run "+r.ID+": "+err.Error())
		}
		if r.State == Pruning {
			v.Incomplete = append(v.Incomplete, "run "+r.ID+": its journal was deleted by a prune that is not on record yet; "+
				`run "sentinel runs prune `+r.ID+`"`)
		}
		if v.Runs = append(v.Runs, *r); r.anchors == nil && r.Spans > 1 && r.State != Running {
			v.Incomplete = append(v.Incomplete, "run "+r.ID+": no entry of the ledger vouches for its journal")
		}
	}
	return v, nil
}

// Export writes the entries as they are stored, broken ones too, and returns
// how many there are. The error is a *Broken if some are missing.
func (l *Ledger) Export(ctx context.Context, w io.Writer) (n int, missing error) {
	for line, err := range l.store.LinesAfter(ctx, 0) {
		if errors.As(err, new(*Broken)) {
			missing = cmp.Or(missing, err)
			continue
		}
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		if err != nil {
			return n, err
		}
		n++
	}
	return n, missing
}
