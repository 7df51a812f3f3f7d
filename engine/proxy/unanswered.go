package proxy

import (
	"github.com/sentinel/sentinel/engine/evidence"
)

const sessionEnded = "the session ended"

// abandoned is the answer to a request that the proxy no longer waits for.
func abandoned(name string) *refusal {
	cause := sessionEnded + " before " + server(name) + " answered. The request may have run, and was cancelled"
	return &refusal{ruleUnavailable, cause, "check what it did"}
}

// whyAbandoned says why the context of a request has ended.
func (s *session) whyAbandoned() string {
	if s.peer.Context().Err() != nil {
		return sessionEnded
	}
	return "the client cancelled it"
}

// abandon gives up on a flight, once. The journal gets why, and the server a
// cancellation with reason, which may be the client's own words.
func (f *flight) abandon(why, reason string) {
	wasOpen := f.land(reason)
	f.mu.Lock()
	x := f.errand
	f.mu.Unlock()
	if wasOpen && x != nil {
		f.session.rec.unanswered(x, why)
	}
}

// openFlights returns the clients' requests that servers still work on. Once the peer has
// closed, those are the ones that wait for a client's input, or for a client that reads nothing.
func (s *session) openFlights() (open []*flight) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.upstreams {
		u.mu.Lock()
		for _, f := range u.flights {
			if f.errand != nil {
				open = append(open, f)
			}
		}
		u.mu.Unlock()
	}
	return open
}

// unanswered records that a request was sent, and that its decision will get no result.
func (rec *recorder) unanswered(x *errand, why string) {
	rec.note(evidence.Span{
		Kind: evidence.UnansweredSpan, Agent: x.span.Agent, Of: x.span.ID,
		Method: x.span.Method, Server: x.span.Server, Name: x.span.Name,
		Text: "it may have run, and has no result: " + why,
	})
}
