package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
)

// Channel is a way besides a tool call by which the agent's words reach a server.
type Channel string

// The channels.
const (
	Resources   Channel = "resources" // a URI that the server has not listed
	Templates   Channel = "templates" // such a URI that [StaysWithin] an approved template; Resources allows it too
	Prompts     Channel = "prompts"   // the arguments of a prompt
	Completions Channel = "completions"
	Sampling    Channel = "sampling"
)

// EveryServer is the key in [Policy.AllowTainted] of the channels that are allowed for all servers.
const EveryServer = ""

// allowsTainted reports whether a tainted conversation may use a server's channel.
func (p *Policy) allowsTainted(server string, channel Channel) bool {
	if channel == Templates && p.allowsTainted(server, Resources) {
		return true
	}
	return slices.Contains(p.AllowTainted[server], channel) || slices.Contains(p.AllowTainted[EveryServer], channel)
}

// Channels lists every Channel.
var Channels = []Channel{Resources, Templates, Prompts, Completions, Sampling}

// channelContents says, for messages, what each channel carries to a server.
var channelContents = map[Channel]string{
	Resources:   "a resource URI that it has not listed",
	Templates:   "a URI that fills in one of its templates",
	Prompts:     "the arguments of a prompt",
	Completions: "text to complete",
	Sampling:    "a reply from the model",
}

// DecideChannel applies the policy to the use of a server's channel by a conversation with some labels.
// A tainted conversation may use only the channels in AllowTainted.
func (p *Policy) DecideChannel(server string, channel Channel, labels provenance.Labels) Decision {
	if p == nil || !labels.Tainted() || p.allowsTainted(server, channel) {
		return nil
	}
	cause := fmt.Sprintf(`a tainted session may not send a server %s, unless its "allow_tainted" has %s`,
		channelContents[channel], channel)
	return Decision{{Rule: TaintedChannel, Cause: cause}}
}

// StaysWithin reports whether a URI that fits a template leads only where the template itself says. It does not if
// the agent has filled in a host, or a link.
func StaysWithin(template, uri string) bool {
	fixed, _, _ := strings.Cut(template, "{")
	scheme := urlStart.FindString(uri)
	if scheme != "" && !strings.Contains(fixed[min(len(scheme), len(fixed)):], "/") {
		return false
	}
	filled, err := url.PathUnescape(strings.TrimPrefix(uri, fixed))
	if err != nil {
		return false
	}
	links, err := parseLinks(filled)
	return err == nil && len(links) == 0
}
