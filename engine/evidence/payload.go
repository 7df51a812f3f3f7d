package evidence

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// Payload is what an entry of the ledger records. The types in this file are all that there are.
type Payload interface{ kind() chain.Kind }

// Surface is all that a server declared. The ledger holds each once, and other entries name it by its root.
type Surface struct {
	Root    surface.Hash    `json:"root"`
	Surface surface.Surface `json:"surface"`
}

// Command is the command of Sentinel that recorded an entry.
type Command string

// The commands that probe servers.
const (
	ApproveCommand Command = "approve"
	CheckCommand   Command = "check"
	ProbeCommand   Command = "probe"
	ProxyCommand   Command = "proxy"
	VerifyCommand  Command = "verify" // also a watch of a project, which runs the same checks
	WatchCommand   Command = "watch"  // a watch of the registry
)

// Probe records one attempt to read a server's surface. Project is empty for a server of the registry.
// The findings that came of the probe follow it in the ledger.
type Probe struct {
	Project  string       `json:"project,omitzero"`
	Command  Command      `json:"command"`
	Server   string       `json:"server"`
	URL      string       `json:"url,omitzero"`
	Root     surface.Hash `json:"root,omitzero"`
	Pin      lockfile.Pin `json:"pin,omitzero"`
	Protocol string       `json:"protocol,omitzero"`
	Faults   []string     `json:"faults,omitempty"` // violations of the specification
	Error    string       `json:"error,omitzero"`
	// Withheld is set if Sentinel chose not to start the server.
	Withheld bool `json:"withheld,omitzero"`
	// Drift and Audit say which checks were made in full. The findings of such a check
	// replace those that it made earlier.
	Drift bool `json:"drift,omitzero"`
	Audit bool `json:"audit,omitzero"`
	// Rules identifies the build that judged the surface. The first release did not record it.
	Rules string `json:"rules,omitzero"`
	// Accepted counts the SECURITY findings that a project's lock accepts on this server.
	Accepted int `json:"accepted,omitzero"`
	// Trial is set if a newer release was tried and refused. The project goes on with the approved one.
	Trial bool `json:"trial,omitzero"`
}

// WithSurface returns a copy of the probe that records s as its result.
func (p Probe) WithSurface(s surface.Surface) Probe {
	p.Root = s.Root()
	p.Protocol = s.ProtocolVersion
	p.Faults = s.SpecViolations()
	return p
}

// Finding records a finding that a command reported.
type Finding struct {
	Project string  `json:"project,omitzero"`
	Command Command `json:"command"`
	URL     string  `json:"url,omitzero"`
	// Audit is set if the finding is about a surface by itself, and not about a change.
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
	// Tools names the tools that were reviewed, if the rest of the server was not.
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
	// Answer is what was allowed or revoked.
	Answer Answer `json:"answer,omitzero"`
	// Late is set on a prune that was recorded only after its journal was deleted.
	Late bool `json:"late,omitzero"`
}

// Answer is a person's leave for a tool to be called in spite of a rule.
type Answer struct {
	ID    string `json:"id"`
	Scope string `json:"scope"`
	Tool  string `json:"tool"`
	Rule  string `json:"rule"`
	Value string `json:"value,omitzero"` // that the rule objected to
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
	// From is the URL at which that surface was seen. It differs from URL if the server has moved since.
	From string `json:"from,omitzero"`
	// SiblingURLs are the URLs that the server already had when this one was added. SiblingRoot is the baseline
	// of one of them. With these, a publisher cannot start afresh by adding a URL.
	SiblingURLs []string     `json:"beside,omitempty"`
	SiblingRoot surface.Hash `json:"elder,omitzero"`
	// Accepted is set if a person chose the baseline. Otherwise it is the first surface that was seen.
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
	// Sinks names where the alert must be delivered.
	Sinks []string `json:"sinks,omitempty"`
}

// Delivery records that an alert has arrived at one sink.
type Delivery struct {
	Alert string `json:"alert"`
	Sink  string `json:"sink"`
}

// Pause records that a host has asked for no requests until some time.
type Pause struct {
	Host  string    `json:"host"`
	Until time.Time `json:"until"`
}

// Listing records that a registry has changed the content of a version that it had already published.
type Listing struct {
	Registry string `json:"registry"`
	Server   string `json:"server"`
	Version  string `json:"version"`
	// Old and New are digests of the server.json.
	Old string `json:"old"`
	New string `json:"new"`
	// Launch is set if the version's remotes or packages are among what changed.
	Launch bool `json:"launch,omitzero"`
}

// Anchor is the head of a run's journal at one time.
type Anchor struct {
	Run   string     `json:"run"`
	Event RunEvent   `json:"event"`
	Head  chain.Head `json:"head"`
	Loss  *Loss      `json:"loss,omitzero"` // with RunLost
}

// Loss is a person's acknowledgement that a journal is gone or broken.
type Loss struct {
	By     Person `json:"by"`
	Reason string `json:"reason"`
	Cause  string `json:"cause"` // what verification found
}

// String says what was lost, who acknowledged it, and why. The loss may be nil.
func (l *Loss) String() string {
	if l == nil {
		return "no reason is on record"
	}
	return fmt.Sprintf("%s; %s acknowledged it: %s", l.Cause, cmp.Or(l.By.Git, l.By.CI, l.By.User, "someone"), l.Reason)
}

// AnchorKind is the kind of the entries that hold an [Anchor].
const AnchorKind chain.Kind = "run"

// RunEvent is the occasion of an [Anchor].
type RunEvent string

// The events at which a run is anchored.
const (
	RunStarted   RunEvent = "start"
	RunContinues RunEvent = "head"
	RunEnded     RunEvent = "end"
	RunPruned    RunEvent = "pruned"
	RunLost      RunEvent = "lost"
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
