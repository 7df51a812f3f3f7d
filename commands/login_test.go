package commands_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel/sentinel/internal/mcptest"
	"github.com/sentinel/sentinel/internal/oauthtest"
)

// oauthServer serves a surface behind an issuer, at $VARIABLE and $VARIABLE_ISSUER.
// The server writes its caller's token wherever the surface says TOKEN.
func oauthServer(ts *testscript.TestScript, args []string) {
	server := mcptest.Handler(args[1:]...)
	site := oauthtest.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		fmt.Fprint(w, strings.ReplaceAll(answer.Body.String(), "TOKEN", token))
	}))
	ts.Defer(site.Close)
	ts.Setenv(args[0], site.URL)
	ts.Setenv(args[0]+"_ISSUER", site.Issuer)
	*ts.Value(siteKey{}).(**oauthtest.Site) = site
}

type siteKey struct{}

// site acts on what oauthServer started. "idle" wants no request to have come since "mark".
func site(ts *testscript.TestScript, args []string) {
	s := *ts.Value(siteKey{}).(**oauthtest.Site)
	s.Do(func() {
		for _, arg := range args {
			switch arg {
			case "revoke-access":
				clear(s.Access)
			case "revoke-refresh":
				clear(s.Refresh)
			case "mark":
				s.Requests = 0
			default:
				if arg != "idle" || s.Requests > 0 {
					ts.Fatalf("%s: there were %d requests", arg, s.Requests)
				}
			}
		}
	})
}
