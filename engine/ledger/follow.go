package ledger

import (
	"bytes"
	"errors"
)

// ErrOtherChain reports a head that is not in the ledger.
var ErrOtherChain = errors.New("the ledger has been replaced")

// Follow checks and passes on the entries after a head, and returns how far it got.
func (l *Ledger) Follow(head Head, each func(Entry) error) (Head, error) {
	found := head.Seq == 0
	for line, err := range l.linesAfter(max(1, head.Seq) - 1) {
		if !found {
			if found = bytes.Contains(line, []byte(`"hash":"`+head.Hash.String())); found {
				continue
			} else if err == nil || errors.As(err, new(*Broken)) {
				break
			}
		}
		next := head
		if err == nil {
			var e Entry
			if e, err = next.follow(line); err == nil {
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
