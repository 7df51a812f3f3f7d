package serve

import (
	"errors"
	"io"
	"net/http"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
)

const healthPath, apiPrefix = "/healthz", "/api"

// securityHeaders go on every response. The pages need no script, so they forbid all of it: hostile text that got
// past the templates still could not run.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// withAccessControl passes on only the reads that access allows. The health check needs no token.
func withAccessControl(access *mcpserver.AccessControl, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		status, err := access.CheckReadOnly(r)
		switch {
		case err != nil && status != http.StatusUnauthorized:
			http.Error(w, "sentinel: "+err.Error(), status)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "sentinel: this is read-only", http.StatusMethodNotAllowed)
		case r.URL.Path == healthPath:
			_, _ = io.WriteString(w, "ok\n") // fails only if the client has gone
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

// ifVerified returns a view that fails, and shows nothing, if the ledger does not verify.
func ifVerified[T any](show func(*http.Request, integrity) (T, error)) view {
	return func(r *http.Request, i integrity) (any, error) {
		if i.ledgerErr != nil {
			return nil, i.ledgerErr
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
	route("/servers", "servers", ifVerified(s.listServers))
	route("/servers/{id}", "server", ifVerified(s.showServer))
	route("/runs", "runs", ifVerified(listRuns))
	route("/runs/{id}", "run", ifVerified(showRun))
	route("/ledger", "ledger", func(_ *http.Request, i integrity) (any, error) { return i, nil })
	route("/ledger/{seq}", "entry", ifVerified(s.showEntry))
	route("/", "problem", func(*http.Request, integrity) (any, error) { return nil, errNotFound })
	mux.Handle("/{$}", s.page("servers", ifVerified(s.listServers)))
	for _, name := range []string{"style.css", "icon.svg"} {
		mux.HandleFunc("/"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web, "web/"+name) })
	}
	return mux
}

var errNotFound = errors.New("there is nothing at this address")

// badRequest is an error in a request's query.
type badRequest string

func (b badRequest) Error() string { return string(b) }

// problem is shown in place of a view that failed.
type problem struct {
	Error  string `json:"error"`
	Status int    `json:"status"`
}

// evaluate returns the view's value with an HTTP status. If the view fails, the value is a [problem].
func (v view) evaluate(r *http.Request, i integrity) (value any, status int) {
	value, err := v(r, i)
	switch {
	case err == nil:
		return value, http.StatusOK
	case errors.Is(err, errNotFound):
		status = http.StatusNotFound
	case errors.As(err, new(badRequest)):
		status = http.StatusBadRequest
	default:
		status = http.StatusServiceUnavailable
	}
	return problem{Error: err.Error(), Status: status}, status
}

// api serves a view as JSON.
func (s *Server) api(v view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, status := v.evaluate(r, s.integrity.get())
		body, err := visible.JSON(value)
		s.reply(w, status, "application/json", body, err)
	}
}

// page serves a view as HTML.
func (s *Server) page(template string, v view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i := s.integrity.get()
		value, status := v.evaluate(r, i)
		body, err := render(template, value, i)
		s.reply(w, status, "text/html; charset=utf-8", body, err)
	}
}

// reply sends a rendered body, or a plain error if rendering it failed with err.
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
