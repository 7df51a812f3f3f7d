package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/finding"
)

// Decode returns the payload of an entry that bears on a server's history. For an entry of any other kind, including
// one that a later release has added, it returns nil and no error.
func Decode(entry chain.Entry) (Payload, error) {
	decode := decoders[entry.Kind]
	if decode == nil {
		return nil, nil //nolint:nilnil // as documented
	}
	payload, err := decode(entry.Payload)
	if err != nil {
		return nil, fmt.Errorf("the entry at seq=%d cannot be read: %w", entry.Seq, err)
	}
	return payload, nil
}

var decoders = map[chain.Kind]func([]byte) (Payload, error){
	Probe{}.kind():    decodeAs[Probe],
	Finding{}.kind():  decodeAs[Finding],
	Approval{}.kind(): decodeApproval,
	Waiver{}.kind():   decodeWaiver,
	Roster{}.kind():   decodeAs[Roster],
	Baseline{}.kind(): decodeAs[Baseline],
	Alert{}.kind():    decodeAs[Alert],
	Delivery{}.kind(): decodeAs[Delivery],
	Pause{}.kind():    decodeAs[Pause],
}

func decodeAs[P Payload](payload []byte) (Payload, error) {
	var p P
	err := json.Unmarshal(payload, &p, jsontext.AllowInvalidUTF8(true))
	return p, err
}

// decodeApproval drops the waived findings that the first release listed among the accepted ones.
func decodeApproval(payload []byte) (Payload, error) {
	p, err := decodeAs[Approval](payload)
	approval := p.(Approval)
	approval.Accepted = slices.DeleteFunc(approval.Accepted, func(f finding.Finding) bool {
		return dispositionOf(f) == finding.Waived
	})
	return approval, err
}

func decodeWaiver(payload []byte) (Payload, error) {
	p, err := decodeAs[Waiver](payload)
	waiver := p.(Waiver)
	waiver.Disposition = dispositionOf(waiver.Finding.Finding)
	return waiver, err
}

// dispositionOf tells whether a finding that was set aside was waived or accepted.
// The first release wrote that only into the message.
func dispositionOf(f finding.Finding) finding.Disposition {
	if f.Disposition != finding.Open {
		return f.Disposition
	}
	beforeReason, _, _ := strings.Cut(f.Message, " (accepted: ")
	if strings.Contains(beforeReason, " (waived: ") {
		return finding.Waived
	}
	return finding.Accepted
}
