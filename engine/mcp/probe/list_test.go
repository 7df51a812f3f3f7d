package probe_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/mcptest"
)

func TestSurfaceIsTheSameHoweverItIsServed(t *testing.T) {
	together(t, transports, func(t *testing.T, over transport) {
		for _, flags := range []string{
			"-era both", "-era legacy", "-era legacy -version 2024-11-05",
			"-stream", "-notify", "-era legacy -notify -ask",
			"-page 1", "-era legacy -page 3",
			"-page 1 -cursor empty", "-era legacy -page 1 -cursor empty",
			"-era legacy -cursor last", "-era legacy -page 1 -cursor last",
		} {
			t.Run(flags, func(t *testing.T) {
				wantSurface(t, over(t, notes, strings.Fields(flags)...), probe.Options{}, notes)
			})
		}
	})
}

func TestUnknownFieldsAndOddToolsAreKept(t *testing.T) {
	var got []string
	for _, it := range wantSurface(t, stdio(t, notes), probe.Options{}, notes).List("tools") {
		got = append(got, it.Definition.String())
	}
	want := []string{
		`null`,
		`{"annotations":{},"description":"","execution":{"taskSupport":"optional"},"name":"add"}`,
		`{"inputSchema":{"properties":{"a":{"type":"number","x-mcp-header":""}}},"name":"add"}`,
		`{"inputSchema":{"maximum":9007199254740993,"type":"object"},"name":"search","x-unknown":{"Kept":null}}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// greeting declares only tools.
const greeting = `"serverInfo":{"name":"notes"},"capabilities":{"tools":{}}`

func TestResourcesAreListedOnlyOnRequest(t *testing.T) {
	const with = `{` + greeting + `,"resources":[{"uri":"note://1"}]}`
	wantSurface(t, stdio(t, with), probe.Options{}, `{`+greeting+`}`)
	wantSurface(t, stdio(t, with), probe.Options{Resources: true}, with)
}

func TestUndeclaredListsAreRead(t *testing.T) {
	const text = `{"serverInfo":{},"capabilities":{},"tools":[{"name":"a"}],"prompts":[{"name":"b"},{"name":"c"}]}`
	wantSurface(t, stdio(t, text, "-page=1"), probe.Options{}, text)
}

func TestUndeclaredListsMayGoUnanswered(t *testing.T) {
	const text = `{"serverInfo":{},"capabilities":{"prompts":null}}`
	together(t, map[string]string{
		"refused":  refusal("prompts/list", `{"code":-32603,"message":"no"}`),
		"ignored":  "-reply=prompts/list=",
		"null":     result("prompts/list", "null"),
		"no tools": refusal("tools/list", `{"code":-32601,"message":"no"}`),
	}, func(t *testing.T, flag string) {
		wantSurface(t, stdio(t, text, flag), probe.Options{}, text)
		wantSurface(t, streamable(t, text, flag), probe.Options{}, text)
	})
}

func TestAnOutageIsNotAnEmptyList(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		server := mcptest.Handler(write(t, `{`+greeting+`}`))
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") == "prompts/list" {
				w.WriteHeader(status)
				return
			}
			server.ServeHTTP(w, r)
		}))
		wantError(t, clients.Launch{URL: url + "/mcp"}, probe.Options{}, fmt.Sprint("prompts/list: HTTP ", status))
	}
}

func TestListsAreReadAgainAfterAChange(t *testing.T) {
	together(t, transports, func(t *testing.T, over transport) {
		const before, after = `{` + greeting + `,"tools":[]}`, `{` + greeting + `,"tools":[{"name":"late"}]}`
		wantSurface(t, over(t, before, "-era=legacy", "-then", write(t, after)), probe.Options{}, after)
	})
}

func TestIncompleteListsFail(t *testing.T) {
	together(t, transports, func(t *testing.T, over transport) {
		for _, c := range [][2]string{
			{"-cursor=repeat", "tools/list: the cursor repeats"},
			{refusal("tools/list", `{"code":-32601,"message":"gone"}`), "tools/list: error -32601: gone"},
			{refusal("prompts/list", `{"code":-32603,"message":"broken"}`), "prompts/list: error -32603: broken"},
			{result("tools/list", `{}`), `the result has no "tools"`},
			{result("tools/list", `null`), "not an object"},
			{result("tools/list", `{"tools":{}}`), `"tools" is not a list`},
			{result("tools/list", `{"tools":[],"resultType":"input_required"}`), "not complete"},
			{result("tools/list", `{"tools":[],"Tools":[{}]}`), "only by case"},
			{result("tools/list", `{"tools":[],"NextCursor":"2"}`), "only by case"},
			{result("tools/list", `{"tools":[]},"Result":{"tools":[{}]}`), "only by case"},
			{result("tools/list", `{"tools":[{"name":"a","name":"b"}]}`), "duplicate key"},
			{result("tools/list", `{"tools":[{"name":"\ud800"}]}`), "not valid JSON"},
			{result("tools/list", `{"tools":[{"default":NaN}]}`), "not valid JSON"},
			{result("tools/list", `{"tools":[{"default":1e999}]}`), "out of range"},
			{result("tools/list", `{"tools":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+`}`), "nested more than"},
		} {
			t.Run(c[1], func(t *testing.T) { wantError(t, over(t, notes, c[0]), probe.Options{}, c[1]) })
		}
	})
}

func TestModernEmptyCursorNeverEndsAList(t *testing.T) {
	wantError(t, stdio(t, notes, "-cursor=last"), probe.Options{}, "the list never ends")
}

// paged is a legacy server whose nth answer to tools/list is page(n).
func paged(t *testing.T, page func(n int) string) clients.Launch {
	server, n := mcptest.Handler("-era=legacy", write(t, `{`+greeting+`}`)), 0
	return clients.Launch{URL: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if envelope, _, ok := strings.Cut(string(body), `"method":"tools/list"`); ok {
			n++
			fmt.Fprintf(w, `%s"result":%s}`, envelope, page(n-1))
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		server.ServeHTTP(w, r)
	})) + "/mcp"}
}

func TestEmptyCursorEndsAListOnlyIfItStartsOver(t *testing.T) {
	pages := []string{
		`{"tools":[],"nextCursor":""}`,
		`{"tools":[],"nextCursor":"on"}`,
		`{"tools":[{"name":"last"}],"nextCursor":null}`,
	}
	server := paged(t, func(n int) string { return pages[n] })
	wantSurface(t, server, probe.Options{}, `{`+greeting+`,"tools":[{"name":"last"}]}`)
}

func TestEndlessListsMeetALimit(t *testing.T) {
	t.Parallel()
	for limit, items := range map[string]string{"10000 pages": "", "100000 items": strings.Repeat("0,", 50_000) + "0"} {
		endless := paged(t, func(n int) string { return fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, items, n) })
		wantError(t, endless, probe.Options{}, "more than the limit of "+limit)
	}
}
