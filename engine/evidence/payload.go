package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// Payload is what an entry of the ledger records.
type Payload interface{ kind() chain.Kind }

// Surface is all that a server declared. The ledger holds each once, and other entries name it by its root.
type Surface struct {
	Root    surface.Hash    `json:"root"`
	Surface surface.Surface `json:"surface"`
}

// Probe is one reading of a server, or the failure of one. A server of the registry has no project.
type Probe struct {
	Project  string       `json:"project,omitzero"`
	Command  string       `json:"command"`
	Server   string       `json:"server"`
	URL      string       `json:"url,omitzero"`
	Root     surface.Hash `json:"root,omitzero"`
	Pin      lockfile.Pin `json:"pin,omitzero"`
	Protocol string       `json:"protocol,omitzero"`
	Faults   []string     `json:"faults,omitempty"`
	Error    string       `json:"error,omitzero"`
	// Withheld is set if Sentinel chose not to start the server.
	Withheld bool `json:"withheld,omitzero"`
	// With Drift or Audit, the findings of that sort which follow are all that there are.
	Drift bool `json:"drift,omitzero"`
	Audit bool `json:"audit,omitzero"`
	// Rules identifies the build that judged the surface. The first release did not record it.
	Rules string `json:"rules,omitzero"`
	// Accepted counts the SECURITY findings that a project's lock accepts on this server.
	Accepted int `json:"accepted,omitzero"`
	// Trial is set if a newer release was tried and refused. The project goes on with the approved one.
	Trial bool `json:"trial,omitzero"`
}

// WithSurface returns the probe as one that has read a surface.
func (p Probe) WithSurface(s surface.Surface) Probe {
	p.Root, p.Protocol, p.Faults = s.Root(), s.ProtocolVersion, s.SpecViolations()
	return p
}

// Finding is one that a command reported.
type Finding struct {
	Project string `json:"project,omitzero"`
	Command string `json:"command"`
	URL     string `json:"url,omitzero"`
	// Audit is set if it is about a surface by itself, and not about a change.
	Audit bool `json:"audit,omitzero"`
	finding.Finding
}

// Waiver is a finding that sentinel.yaml set aside.
type Waiver struct {
	Finding
	Reason  string `json:"reason"`
	Expires string `json:"expires,omitzero"`
}

// Approval is a change to one server's entry in a lock.
type Approval struct {
	Project string         `json:"project"`
	Server  string         `json:"server"`
	By      Person         `json:"by"`
	Root    surface.Hash   `json:"root,omitzero"` // zero if the server was dropped
	Launch  clients.Launch `json:"launch,omitzero"`
	Pin     lockfile.Pin   `json:"pin,omitzero"`
	Lock    chain.Hash     `json:"lockHash"`
	// Accepted holds the SECURITY and IDENTITY findings that were let pass, each with its reason in its message.
	Accepted []finding.Finding `json:"accepted,omitempty"`
	// Tools names those that were reviewed, if the rest of the server was not.
	Tools []string `json:"tools,omitempty"`
}

// Roster names all the servers that a project configures or locks. Any other has been removed from it.
type Roster struct {
	Project string   `json:"project"`
	Servers []string `json:"servers"`
}

// Action is what an operator did to a proxy or to the evidence.
type Action struct {
	Action  string `json:"action"`
	By      Person `json:"by"`
	Project string `json:"project,omitzero"`
	Server  string `json:"server,omitzero"`
	Agent   string `json:"agent,omitzero"`
	Run     string `json:"run,omitzero"`
	Reason  string `json:"reason,omitzero"`
	// Late is set on a prune that was recorded only after its journal was deleted.
	Late bool `json:"late,omitzero"`
}

// Quarantine is an agent's fall below the threshold of trust.
type Quarantine struct {
	Agent    string `json:"agent"`
	Run      string `json:"run"`
	Score    int    `json:"score"`
	Enforced bool   `json:"enforced"`
}

// Baseline is the surface from which a registry server's drift is measured from now on.
type Baseline struct {
	Server string       `json:"server"`
	URL    string       `json:"url"`
	Root   surface.Hash `json:"root"`
	// From is where that surface was seen, if the server has moved since.
	From string `json:"from,omitzero"`
	// SiblingURLs holds the URLs that the server already had when this one was added, and Elder the baseline of one.
	SiblingURLs []string     `json:"beside,omitempty"`
	SiblingRoot surface.Hash `json:"elder,omitzero"`
	// Accepted is set if a person chose it, and not for a first sight.
	Accepted bool   `json:"accepted,omitzero"`
	By       Person `json:"by,omitzero"`
	Reason   string `json:"reason,omitzero"`
}

// Alert is a change that a person must hear of.
type Alert struct {
	ID       string            `json:"id"`
	Project  string            `json:"project,omitzero"`
	Server   string            `json:"server"`
	URL      string            `json:"url,omitzero"`
	Time     time.Time         `json:"time"`
	Findings []finding.Finding `json:"findings"`
	// Sinks are where it is owed.
	Sinks []string `json:"sinks,omitempty"`
}

// Delivery is an alert's arrival at one sink.
type Delivery struct {
	Alert string `json:"alert"`
	Sink  string `json:"sink"`
}

// Pause is a host's wish to be left alone.
type Pause struct {
	Host  string    `json:"host"`
	Until time.Time `json:"until"`
}

// Listing is a version whose content a registry has changed since it was first seen.
type Listing struct {
	Registry string `json:"registry"`
	Server   string `json:"server"`
	Version  string `json:"version"`
	// Old and New are digests of the server.json.
	Old string `json:"old"`
	New string `json:"new"`
	// Launch is set if its remotes or packages are among what changed.
	Launch bool `json:"launch,omitzero"`
}

// Anchor is the head of a run's journal at one time.
type Anchor struct {
	Run   string     `json:"run"`
	Event string     `json:"event"`
	Head  chain.Head `json:"head"`
	Loss  *Loss      `json:"loss,omitzero"` // with RunLost
}

// Loss is a person's acknowledgement that a journal is gone or broken.
type Loss struct {
	By     Person `json:"by"`
	Reason string `json:"reason"`
	Cause  string `json:"cause"` // what verification found
}

func (l *Loss) String() string {
	if l == nil {
		return "no reason is on record"
	}
	return fmt.Sprintf("%s; %s acknowledged it: %s", l.Cause, cmp.Or(l.By.Git, l.By.CI, l.By.User, "someone"), l.Reason)
}

// AnchorKind is that of an Anchor's entry.
const AnchorKind chain.Kind = "run"

// The events at which a run is anchored.
const (
	RunStarted   = "start"
	RunContinues = "head"
	RunEnded     = "end"
	RunPruned    = "pruned"
	RunLost      = "lost"
)

func (Surface) kind() chain.Kind    { return "surface" }
func (Probe) kind() chain.Kind      { return "probe" }
func (Finding) kind() chain.Kind    { return "finding" }
func (Waiver) kind() chain.Kind     { return "waiver" }
func (Approval) kind() chain.Kind   { return "approval" }
func (Roster) kind() chain.Kind     { return "roster" }
func (Action) kind() chain.Kind     { return "operator" }
func (Quarantine) kind() chain.Kind { return "quarantine" }
func (Baseline) kind() chain.Kind   { return "baseline" }
func (Alert) kind() chain.Kind      { return "alert" }
func (Delivery) kind() chain.Kind   { return "delivery" }
func (Pause) kind() chain.Kind      { return "pause" }
func (Listing) kind() chain.Kind    { return "listing" }
func (Anchor) kind() chain.Kind     { return AnchorKind }

func decodeAs[P Payload](payload []byte) (Payload, error) {
	var p P
	err := json.Unmarshal(payload, &p, jsontext.AllowInvalidUTF8(true))
	return p, err
}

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

// dispositionOf returns that of a finding which was set aside. The first release wrote
// it only into the message, and listed waived findings among the accepted ones.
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

var decoders = map[chain.Kind]func([]byte) (Payload, error){
	Probe{}.kind(): decodeAs[Probe], Finding{}.kind(): decodeAs[Finding], Approval{}.kind(): decodeApproval,
	Waiver{}.kind(): decodeWaiver, Roster{}.kind(): decodeAs[Roster],
	Baseline{}.kind(): decodeAs[Baseline], Alert{}.kind(): decodeAs[Alert], Delivery{}.kind(): decodeAs[Delivery], Pause{}.kind(): decodeAs[Pause],
}

// Decode returns the payload of an entry in a server's history, and nil for any other.
func Decode(e chain.Entry) (Payload, error) {
	decode := decoders[e.Kind]
	if decode == nil {
		return nil, nil //nolint:nilnil // a later release may add kinds
	}
	p, err := decode(e.Payload)
	if err != nil {
		return nil, fmt.Errorf("the entry at seq=%d cannot be read: %w", e.Seq, err)
	}
	return p, nil
}
