package mcptest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
)

// Handler returns the server that the arguments describe, with HTTP+SSE at
// /sse and Streamable HTTP at /mcp. It panics if they are wrong.
func Handler(args ...string) http.Handler {
	s, err := newServer(args)
	must(err)
	h := &handler{server: s}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", h.post)
	mux.HandleFunc("DELETE /mcp", func(_ http.ResponseWriter, r *http.Request) {
		h.clients.Delete(r.Header.Get(sessionHeader))
	})
	mux.HandleFunc("GET /sse", h.openSSE)
	mux.HandleFunc("POST /messages", h.postSSE)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "unauthorized", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

const sessionHeader = "Mcp-Session-Id"

type handler struct {
	*server
	lastID  atomic.Int64
	clients sync.Map // by session id
}

type client struct {
	session
	events chan string // HTTP+SSE only
}

func (h *handler) newClient() (string, *client) {
	id := strconv.FormatInt(h.lastID.Add(1), 10)
	c := &client{events: make(chan string, 64)}
	h.clients.Store(id, c)
	return id, c
}

func (h *handler) client(id string) *client {
	found, _ := h.clients.Load(id)
	c, _ := found.(*client)
	return c
}

func (h *handler) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := h.receive(body)
	version := r.Header.Get("Mcp-Protocol-Version")
	refuse := func(message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, message)
	}
	c := h.client(r.Header.Get(sessionHeader))
	switch {
	case req.Method == "server/discover" && h.discover == "die":
		panic(http.ErrAbortHandler)
	case req.Method == "initialize":
		var id string
		id, c = h.newClient()
		w.Header().Set(sessionHeader, id)
	case h.hang, req.Method == "server/discover" && h.discover != "", req.modern() && h.era != "legacy":
		c = new(client)
		if version != modernVersion || r.Header.Get("Mcp-Method") != req.Method {
			refuse(req.failure(-32020, "header mismatch"))
			return
		}
	case c == nil || version != h.version:
		refuse(request{ID: []byte("null")}.failure(-32000, "no valid session"))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if h.stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if text, ok := h.endlessText(req); ok {
		h.writeEndlessly(r.Context(), w, text, func() { _ = http.NewResponseController(w).Flush() })
		return
	}
	messages := h.answer(&c.session, req)
	switch {
	case req.ID == nil || req.Method == "":
		w.WriteHeader(http.StatusAccepted)
	case len(messages) == 0:
		<-r.Context().Done()
	case len(messages) == 1 && !h.stream:
		fmt.Fprint(w, messages[0])
	default:
		for _, message := range messages {
			sendEvent(w, "message", message)
		}
	}
}

func (h *handler) openSSE(w http.ResponseWriter, r *http.Request) {
	id, c := h.newClient()
	defer h.clients.Delete(id)
	sendEvent(w, "endpoint", "messages?session="+id)
	for {
		select {
		case message := <-c.events:
			sendEvent(w, "message", message)
		case <-r.Context().Done():
			return
		}
	}
}

func (h *handler) postSSE(w http.ResponseWriter, r *http.Request) {
	c := h.client(r.URL.Query().Get("session"))
	body, err := io.ReadAll(r.Body)
	if c == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	for _, message := range h.answer(&c.session, h.receive(body)) {
		c.events <- message
	}
	w.WriteHeader(http.StatusAccepted)
}

func sendEvent(w http.ResponseWriter, name, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, ": comment\nevent: %s\ndata: %s\n\n", name, data)
	_ = http.NewResponseController(w).Flush()
}
