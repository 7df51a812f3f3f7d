package evidence

import (
	"bytes"
	"context"
	"errors"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// ErrOtherChain reports a head that is not in the ledger.
var ErrOtherChain = errors.New("the ledger has been replaced")

// Follow checks and passes on the entries after a head, and returns how far it got.
func (st *Store) Follow(ctx context.Context, head chain.Head, each func(chain.Entry) error) (chain.Head, error) {
	found := head.Seq == 0
	for line, err := range st.LinesAfter(ctx, max(1, head.Seq)-1) {
		if !found {
			if found = bytes.Contains(line, []byte(`"hash":"`+head.Hash.String())); found {
				continue
			} else if err == nil || errors.As(err, new(*chain.Broken)) {
				break
			}
		}
		next := head
		if err == nil {
			var e chain.Entry
			if e, err = next.Follow(line); err == nil {
				err = each(e)
			}
		}
		if err != nil {
			return head, err
		}
		head = next
	}
	if !found {
		return head, ErrOtherChain
	}
	return head, nil
}
