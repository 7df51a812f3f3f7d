package hook

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/sentinel/sentinel/engine/hook/control"
	"github.com/sentinel/sentinel/engine/state"
)

// The types below cross the control socket under their Go names, and the two ends may be different versions.

// ProxyRequest is what a hook or a person sends a running proxy. The zero request only asks for its status.
type ProxyRequest struct {
	Conversation Conversation  `json:",omitzero"`
	Prompt       string        `json:",omitzero"`
	Reset        *ResetRequest `json:",omitzero"`
}

// ResetRequest asks a proxy to clear the taint of one conversation.
type ResetRequest struct {
	Credential string // as in [TaintStatus]
	Reason     string
}

// ProxyStatus is a proxy's reply to any [ProxyRequest].
type ProxyStatus struct {
	Root    string // of the proxy's project
	Tainted []TaintStatus
	Problem string // why the request failed, if it did
}

// TaintStatus describes a conversation that has seen untrusted content.
type TaintStatus struct {
	PID        int // of the proxy
	Agent      string
	Source     string // of the taint
	Run        string
	Credential string // the name of the agent's token, if it has one
}

// Group names the control sockets of the proxies that the client has started, so that its hooks reach no others.
func (c Client) Group() string { return strconv.Itoa(int(c.PID)) }

// Forward is the command "sentinel hook". It reads an event of Claude Code, and
// passes it to the proxies that the same client has started.
func Forward(ctx context.Context, dir state.Dir, input io.Reader) error {
	event, err := ReadEvent(input)
	if err != nil {
		return err
	}
	client, err := FindClient()
	if err != nil {
		return err
	}
	recordErr := client.Record(dir, event)
	sockets, groupErr := control.Group(dir, client.Group())
	errs := []error{recordErr, groupErr}
	request := ProxyRequest{Conversation: event.Conversation, Prompt: event.Prompt}
	for _, socket := range sockets {
		_, err := control.Call[ProxyStatus](ctx, socket, request)
		if !errors.Is(err, control.ErrGone) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
