package probe_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/mcptest"
)

func TestStatusOfAnUndeclaredList(t *testing.T) {
	const text = `{` + greeting + `}`
	for status, empty := range map[int]bool{
		400: true, 404: true, 405: true, 501: true,
		401: false, 403: false, 408: false, 500: false,
	} {
		server := mcptest.Handler(write(t, text))
		launch := clients.Launch{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") != "prompts/list" {
				server.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no"}}`)
		})) + "/mcp"}
		if empty {
			wantSurface(t, launch, probe.Options{}, text)
		} else {
			wantError(t, launch, probe.Options{}, fmt.Sprint("prompts/list: HTTP ", status))
		}
	}
}

func TestSlowUndeclaredListIsRead(t *testing.T) {
	t.Parallel()
	const text = `{` + greeting + `,"prompts":[{"name":"slow"}]}`
	server, askedAgain := mcptest.Handler(write(t, text)), make(chan struct{})
	var toolLists atomic.Int32
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch method := r.Header.Get("Mcp-Method"); {
		case method == "tools/list" && toolLists.Add(1) == 2:
			close(askedAgain)
		case method == "prompts/list":
			body, _ := io.ReadAll(r.Body) // so that a hang-up is noticed
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			select {
			case <-askedAgain:
			case <-r.Context().Done():
			}
		}
		server.ServeHTTP(w, r)
	}))
	wantSurface(t, clients.Launch{URL: url + "/mcp"}, probe.Options{}, text)
}

func TestNullToolsFailOnlyWhenDeclared(t *testing.T) {
	const undeclared = `{"serverInfo":{},"capabilities":{}}`
	null := result("tools/list", `{"tools":null}`)
	wantError(t, stdio(t, `{`+greeting+`}`, null), probe.Options{}, `the result has no "tools"`)
	wantSurface(t, stdio(t, undeclared, null), probe.Options{}, undeclared)
}

func TestExitOnAnUndeclaredList(t *testing.T) {
	const text = `{` + greeting + `}`
	wantError(t, stdio(t, text, "-fatal=prompts/list"), probe.Options{}, "prompts/list: ")
	wantSurface(t, stdio(t, text, "-fatal=prompts/list", "-discover=die"), probe.Options{}, text)
}
