package mcpserver

import (
	"context"
	"errors"
	"mime"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Path is where MCP is served.
const Path = "/mcp"

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// ServeHTTP serves Streamable HTTP until ctx ends.
func ServeHTTP(ctx context.Context, listener net.Listener, door *AccessControl, open OpenSession) error {
	return ServeWithPages(ctx, listener, door, open, nil)
}

// ServeWithPages also gives every path but Path to pages, which must ask the door itself.
func ServeWithPages(ctx context.Context, listener net.Listener, door *AccessControl, open OpenSession, pages http.Handler) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &site{door: door, peers: newPeers(ctx, open), pages: pages}
	defer s.peers.wait()
	defer cancel()
	const timeForHeaders, timeIdle = 10 * time.Second, 5 * time.Minute
	server := &http.Server{Handler: s, ReadHeaderTimeout: timeForHeaders, IdleTimeout: timeIdle}
	closed := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(closed)
		grace, stop := context.WithTimeout(context.Background(), timeToAnswer)
		defer stop()
		_ = server.Shutdown(grace) // Close ends the connections that are left
		server.Close()
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	<-closed
	return nil
}

type site struct {
	door  *AccessControl
	peers *peers
	pages http.Handler
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.pages != nil && r.URL.Path != Path {
		s.pages.ServeHTTP(w, r)
		return
	}
	out := newReply(w, r)
	defer out.close()
	agent, status, err := s.door.admit(r)
	switch hasSession := r.Header.Get(sessionHeader) != ""; {
	case err != nil:
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		out.finish(status, failure(nil, wire.InvalidRequest, "%v", err))
	case r.URL.Path != Path:
		out.finish(http.StatusNotFound, failure(nil, wire.InvalidRequest, "MCP is served at %s", Path))
	case r.Method == http.MethodPost:
		s.post(out, r, agent)
	case r.Method == http.MethodGet && hasSession:
		s.inSession(out, r, agent, nil, func(p *Peer) { out.follow(r.Context(), p) })
	case r.Method == http.MethodDelete && hasSession:
		s.inSession(out, r, agent, nil, func(p *Peer) { p.end() })
	default:
		w.Header().Set("Allow", http.MethodPost)
		out.finish(http.StatusMethodNotAllowed, failure(nil, wire.InvalidRequest, "without a session, only POST is served"))
	}
}

func (s *site) post(out *reply, r *http.Request, agent string) {
	// A web page can send any other type without asking first.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		out.finish(http.StatusUnsupportedMediaType, failure(nil, wire.InvalidRequest, "Content-Type must be application/json"))
		return
	}
	version := r.Header.Get(versionHeader)
	modern := version != "" && !slices.Contains(wire.LegacyVersions, version)
	m, refused := read(wire.ReadBody(r.Body))
	switch {
	case refused:
		out.finish(http.StatusBadRequest, m)
	case m.IsRequest():
		s.request(out, r, agent, m, modern)
	case modern:
		out.WriteHeader(http.StatusAccepted) // that era has no use for it
	default:
		s.inSession(out, r, agent, nil, func(p *Peer) {
			p.take(m)
			out.WriteHeader(http.StatusAccepted)
		})
	}
}

func (s *site) request(out *reply, hr *http.Request, agent string, m wire.Message, modern bool) {
	// Some clients name their newest revision on initialize, before any is agreed.
	r, refusal := newRequest(m, modern && (m.Method != "initialize" || hr.Header.Get(versionHeader) == wire.ModernVersion))
	r.Header, r.Send, r.Release = hr.Header, out.send, func() {}
	if refusal == nil || refusal.Code == wire.UnsupportedVersion {
		if mismatch := r.checkHeaders(); mismatch != nil {
			refusal = mismatch
		}
	}
	switch {
	case refusal != nil && r.Modern && m.Method == "initialize" && !r.Meta.Present():
		out.finish(http.StatusNotFound, failure(m.ID, wire.MethodNotFound, "revision %s has no initialize", wire.ModernVersion))
	case refusal != nil:
		out.finish(http.StatusBadRequest, wire.Message{ID: m.ID, Error: refusal})
	case r.Modern:
		s.with(out, key{agent: agent}, m, func(p *Peer) {
			ctx, cancel := context.WithCancel(hr.Context()) // hanging up cancels
			defer cancel()
			defer context.AfterFunc(p.ctx, cancel)()
			out.modern = true
			p.open.Add(1)
			defer p.open.Add(-1)
			response := p.serve(ctx, r)
			out.answer(response, hr.Context().Err() == nil)
		})
	case m.Method == "initialize":
		k := newKey(agent)
		s.with(out, k, m, func(p *Peer) {
			out.Header().Set(sessionHeader, k.session)
			out.answer(p.serveCancellable(r))
		})
	default:
		s.inSession(out, hr, agent, m.ID, func(p *Peer) {
			out.answer(p.serveCancellable(r))
		})
	}
}

// checkHeaders holds a legacy request to any such header that it has, too.
func (r *Request) checkHeaders() *wire.Error {
	for _, pair := range [][2]string{{versionHeader, r.Meta.Text(wire.MetaVersion)}, {"Mcp-Method", r.Method}} {
		name, body := pair[0], pair[1]
		switch sent := r.Header.Values(name); {
		case len(sent) == 0 && r.Modern:
			return wire.Errorf(wire.HeaderMismatch, "the %s header is missing", name)
		case len(sent) > 1, len(sent) == 1 && body != "" && sent[0] != body:
			return wire.Errorf(wire.HeaderMismatch, "the %s header disagrees with the body", name)
		}
	}
	return wire.NameHeaders(r.Method).Check(r.Header, r.Params, r.Modern)
}

// with calls use with the peer of this key, which it opens if need be.
func (s *site) with(out *reply, k key, m wire.Message, use func(*Peer)) {
	p, done, err := s.peers.enter(k, true)
	if err != nil {
		out.finish(http.StatusServiceUnavailable, failure(m.ID, wire.InternalError, "%v", err))
		return
	}
	defer done()
	use(p)
}

func (s *site) inSession(out *reply, r *http.Request, agent string, id []byte, use func(*Peer)) {
	k := key{agent, r.Header.Get(sessionHeader)}
	if k.session == "" {
		out.finish(http.StatusBadRequest, failure(id, wire.InvalidRequest, "%s is missing: send initialize first", sessionHeader))
		return
	}
	p, done, err := s.peers.enter(k, false)
	if err != nil {
		out.finish(http.StatusNotFound, failure(id, wire.InvalidRequest, "%v", err))
		return
	}
	defer done()
	use(p)
}
