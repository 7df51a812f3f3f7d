package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"mime"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Path is where MCP is served.
const Path = "/mcp"

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	methodHeader  = "Mcp-Method"
)

// ServeHTTP serves Streamable HTTP until ctx ends.
func ServeHTTP(ctx context.Context, listener net.Listener, access *AccessControl, open OpenSession) error {
	return ServeWithPages(ctx, listener, access, open, nil)
}

// ServeWithPages is like [ServeHTTP], but gives every path except [Path] to pages,
// which must call [AccessControl.CheckReadOnly] itself.
func ServeWithPages(
	ctx context.Context, listener net.Listener, access *AccessControl, open OpenSession, pages http.Handler,
) error {
	ctx, cancel := context.WithCancel(ctx)
	h := &handler{access: access, peers: newPeerSet(ctx, open), pages: pages}
	defer h.peers.wait()
	defer cancel()
	server := &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	closed := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(closed)
		grace, stop := context.WithTimeout(context.Background(), closeTimeout)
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

type handler struct {
	access *AccessControl
	peers  *peerSet
	pages  http.Handler // may be nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.pages != nil && r.URL.Path != Path {
		h.pages.ServeHTTP(w, r)
		return
	}
	out := newReply(w, r)
	defer out.close()
	agent, status, err := h.access.check(r)
	if err != nil {
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		out.reject(status, "%v", err)
		return
	}
	key := peerKey{agent: agent, session: r.Header.Get(sessionHeader)}
	switch {
	case r.URL.Path != Path:
		out.reject(http.StatusNotFound, "MCP is served at %s", Path)
	case r.Method == http.MethodPost:
		h.post(out, r, key)
	case r.Method == http.MethodGet && key.session != "":
		h.withSession(out, key, nil, func(p *Peer) { out.streamOutbox(r.Context(), p) })
	case r.Method == http.MethodDelete && key.session != "":
		h.withSession(out, key, nil, func(p *Peer) { p.cancel() })
	default:
		w.Header().Set("Allow", http.MethodPost)
		out.reject(http.StatusMethodNotAllowed, "without a session, only POST is served")
	}
}

// post handles one message from a client.
func (h *handler) post(out *reply, r *http.Request, key peerKey) {
	// A web page can send any other type without a CORS preflight.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		out.reject(http.StatusUnsupportedMediaType, "Content-Type must be application/json")
		return
	}
	m, rejected := decode(wire.ReadBody(r.Body))
	switch {
	case rejected:
		out.finish(http.StatusBadRequest, m)
	case m.IsRequest():
		h.request(out, r, key, m)
	case showsModernEra(r.Header, ""):
		out.w.WriteHeader(http.StatusAccepted) // that era has no use for notifications and responses
	default:
		h.withSession(out, key, nil, func(p *Peer) {
			p.receive(m)
			out.w.WriteHeader(http.StatusAccepted)
		})
	}
}

// showsModernEra reports whether the version header puts a message in the modern era.
func showsModernEra(header http.Header, method string) bool {
	version := header.Get(versionHeader)
	if method == "initialize" { // some clients name their newest revision here, before any is agreed
		return version == wire.ModernVersion
	}
	return version != "" && !slices.Contains(wire.LegacyVersions, version)
}

// request checks a JSON-RPC request, and has the session of its peer serve it.
func (h *handler) request(out *reply, httpRequest *http.Request, key peerKey, m wire.Message) {
	r, err := newRequest(m, showsModernEra(httpRequest.Header, m.Method))
	r.Header = httpRequest.Header
	r.send = out.send
	if err == nil || err.Code == wire.UnsupportedVersion {
		if mismatch := r.checkHeaders(); mismatch != nil {
			err = mismatch
		}
	}
	switch {
	case err != nil && r.Modern && m.Method == "initialize" && !r.Meta.Present():
		response := errorResponse(m.ID, wire.MethodNotFound, "revision %s has no initialize", wire.ModernVersion)
		out.finish(http.StatusNotFound, response)
	case err != nil:
		out.finish(http.StatusBadRequest, wire.Message{ID: m.ID, Error: err})
	case r.Modern:
		out.modern = true
		key.session = ""
		h.withPeer(out, key, m.ID, func(p *Peer) { serveModern(httpRequest.Context(), out, p, r) })
	case m.Method == "initialize":
		key.session = rand.Text()
		h.withPeer(out, key, m.ID, func(p *Peer) {
			out.w.Header().Set(sessionHeader, key.session)
			out.answer(serveLegacy(p, r))
		})
	default:
		h.withSession(out, key, m.ID, func(p *Peer) { out.answer(serveLegacy(p, r)) })
	}
}

// serveModern serves a request that the client cancels by hanging up, which ends httpCtx.
func serveModern(httpCtx context.Context, out *reply, p *Peer, r *Request) {
	ctx, cancel := context.WithCancel(httpCtx)
	defer cancel()
	stop := context.AfterFunc(p.ctx, cancel)
	defer stop()
	p.active.Add(1)
	defer p.active.Add(-1)
	r.ctx = ctx
	result, err := p.session.Serve(r)
	out.answer(wire.Message{ID: r.ID, Result: result, Error: err}, httpCtx.Err() != nil)
}

// serveLegacy serves a request that the client cancels by a notification.
func serveLegacy(p *Peer, r *Request) (response wire.Message, cancelled bool) {
	p.active.Add(1)
	defer p.active.Add(-1)
	ctx, unregister, err := p.register(r.ID)
	if err != nil {
		return wire.Message{ID: r.ID, Error: err}, false
	}
	r.ctx = ctx
	result, err := p.session.Serve(r)
	return wire.Message{ID: r.ID, Result: result, Error: err}, unregister()
}

// checkHeaders checks that the headers which repeat the body agree with it. A modern
// request must have them, and a legacy request may.
func (r *Request) checkHeaders() *wire.Error {
	if err := r.checkHeader(versionHeader, r.Meta.Text(wire.MetaVersion)); err != nil {
		return err
	}
	if err := r.checkHeader(methodHeader, r.Method); err != nil {
		return err
	}
	return wire.NameHeaders(r.Method).Check(r.Header, r.Params, r.Modern)
}

func (r *Request) checkHeader(name, inBody string) *wire.Error {
	sent := r.Header.Values(name)
	switch {
	case len(sent) == 0 && r.Modern:
		return wire.Errorf(wire.HeaderMismatch, "the %s header is missing", name)
	case len(sent) > 1, len(sent) == 1 && inBody != "" && sent[0] != inBody:
		return wire.Errorf(wire.HeaderMismatch, "the %s header disagrees with the body", name)
	default:
		return nil
	}
}

// withPeer calls use with the peer of a key, which it opens if need be. If it cannot, it answers the request id.
func (h *handler) withPeer(out *reply, key peerKey, id jsontext.Value, use func(*Peer)) {
	p, release, err := h.peers.acquire(key, true)
	if err != nil {
		out.finish(http.StatusServiceUnavailable, errorResponse(id, wire.InternalError, "%v", err))
		return
	}
	defer release()
	use(p)
}

// withSession is like withPeer, for a legacy session that must exist already.
func (h *handler) withSession(out *reply, key peerKey, id jsontext.Value, use func(*Peer)) {
	if key.session == "" {
		response := errorResponse(id, wire.InvalidRequest, "%s is missing: send initialize first", sessionHeader)
		out.finish(http.StatusBadRequest, response)
		return
	}
	p, release, err := h.peers.acquire(key, false)
	if err != nil {
		out.finish(http.StatusNotFound, errorResponse(id, wire.InvalidRequest, "%v", err))
		return
	}
	defer release()
	use(p)
}
