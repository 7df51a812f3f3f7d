package serve

import (
	"errors"
	"io"
	"net/http"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
)

const healthPath, apiPrefix = "/healthz", "/api"

// The page has no script, so hostile text that got past the templates could still run none.
var securityHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

func guarded(door *mcpserver.AccessControl, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch status, err := door.CheckReadOnly(r); {
		case err != nil && status != http.StatusUnauthorized:
			http.Error(w, "sentinel: "+err.Error(), status)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "sentinel: this is read-only", http.StatusMethodNotAllowed)
		case r.URL.Path == healthPath:
			_, _ = io.WriteString(w, "ok\n") // the client has gone
		case err != nil:
			w.Header()["Www-Authenticate"] = []string{`Basic realm="Sentinel", charset="UTF-8"`, "Bearer"}
			http.Error(w, "sentinel: give a token, as a bearer token or as the password under any user name", status)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// view returns what one route shows. The page and the API render the same value.
type view func(*http.Request, integrity) (any, error)

// sound returns a view that shows nothing of a ledger that fails verification.
func sound[T any](show func(*http.Request, integrity) (T, error)) view {
	return func(r *http.Request, i integrity) (any, error) {
		if i.unsound != nil {
			return nil, i.unsound
		}
		return show(r, i)
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(path, template string, v view) {
		mux.Handle(path, s.page(template, v))
		mux.Handle(apiPrefix+path, s.api(v))
	}
	route("/servers", "servers", sound(s.servers))
	route("/servers/{id}", "server", sound(s.server))
	route("/runs", "runs", sound(listRuns))
	route("/runs/{id}", "run", sound(showRun))
	route("/ledger", "ledger", func(_ *http.Request, i integrity) (any, error) { return i, nil })
	route("/ledger/{seq}", "entry", sound(s.entry))
	route("/", "problem", func(*http.Request, integrity) (any, error) { return nil, errNotFound })
	mux.Handle("/{$}", s.page("servers", sound(s.servers)))
	for _, name := range []string{"style.css", "icon.svg"} {
		mux.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "web/"+name) })
	}
	return mux
}

var errNotFound = errors.New("there is nothing at this address")

// badRequest is a fault in a query.
type badRequest string

func (b badRequest) Error() string { return string(b) }

// problem stands in for what a view could not show.
type problem struct {
	Error  string `json:"error"`
	Status int    `json:"status"`
}

func (v view) show(r *http.Request, i integrity) (value any, status int) {
	switch value, err := v(r, i); {
	case err == nil:
		return value, http.StatusOK
	case errors.Is(err, errNotFound):
		return problem{err.Error(), http.StatusNotFound}, http.StatusNotFound
	case errors.As(err, new(badRequest)):
		return problem{err.Error(), http.StatusBadRequest}, http.StatusBadRequest
	default:
		return problem{err.Error(), http.StatusServiceUnavailable}, http.StatusServiceUnavailable
	}
}

func (s *Server) api(v view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, status := v.show(r, s.integrity.get())
		body, err := visible.JSON(value)
		s.reply(w, status, "application/json", body, err)
	}
}

func (s *Server) page(template string, v view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i := s.integrity.get()
		value, status := v.show(r, i)
		body, err := render(template, value, i)
		s.reply(w, status, "text/html; charset=utf-8", body, err)
	}
}

func (s *Server) reply(w http.ResponseWriter, status int, mediaType string, body []byte, err error) {
	if err != nil {
		s.opts.Log.Error("failed to answer a request", "error", err)
		http.Error(w, "sentinel: this cannot be shown", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_, _ = w.Write(body) //nolint:gosec // html/template has escaped it, or it is JSON
}
