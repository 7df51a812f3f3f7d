package probe_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/mcptest/sdkpeer"
)

const modern, legacy = "2026-07-28", "2025-11-25"

// slowStart outlasts the wait after which initialize follows server/discover.
const slowStart = "3s"

func TestEraIsDetected(t *testing.T) {
	type server struct {
		over         transport
		flags, speak string
	}
	onlyLegacy := result("server/discover", `{"supportedVersions":["2025-11-25"]}`)
	unsupported := refusal("server/discover", `{"code":-32022,"message":"","data":{"supported":["2025-11-25"]}}`)
	together(t, map[string]server{
		"stdio both":                {stdio, "-era both", modern},
		"stdio modern":              {stdio, "-era modern", modern},
		"stdio legacy":              {stdio, "-era legacy", legacy},
		"stdio oldest":              {stdio, "-era legacy -version 2024-11-05", "2024-11-05"},
		"stdio lists only legacy":   {stdio, onlyLegacy, legacy},
		"stdio unsupported version": {stdio, unsupported, legacy},
		"stdio any other error":     {stdio, refusal("server/discover", `{"code":-32602,"message":""}`), legacy},
		"stdio malformed error":     {stdio, refusal("server/discover", `"what?"`), legacy},
		"stdio no second greeting":  {stdio, "-era legacy -strict", legacy},
		"stdio ignores discover":    {stdio, "-discover ignore", legacy},
		"stdio dies of discover":    {stdio, "-discover die", legacy},
		"stdio wedged by discover":  {stdio, "-discover wedge", legacy},
		"slow, both":                {stdio, "-delay " + slowStart, modern},
		"slow, modern":              {stdio, "-era modern -delay " + slowStart, modern},
		"slow, legacy":              {stdio, "-era legacy -delay " + slowStart, legacy},
		"slow, ignores discover":    {stdio, "-discover ignore -delay " + slowStart, legacy},
		"slow, dies of discover":    {stdio, "-discover die -delay " + slowStart, legacy},
		"http both":                 {streamable, "-era both", modern},
		"http modern":               {streamable, "-era modern", modern},
		"http legacy":               {streamable, "-era legacy -version 2025-03-26", "2025-03-26"},
		"http lists only legacy":    {streamable, onlyLegacy, legacy},
		"http unsupported version":  {streamable, unsupported, legacy},
		"http dies of discover":     {streamable, "-discover die", legacy},
		"sse":                       {sse, "-version 2024-11-05", "2024-11-05"},
	}, func(t *testing.T, s server) {
		got := wantSurface(t, s.over(t, notes, strings.Fields(s.flags)...), probe.Options{}, notes)
		if got.ProtocolVersion != s.speak {
			t.Errorf("got revision %q, want %q", got.ProtocolVersion, s.speak)
		}
	})
}

func TestHTTPServerThatIgnoresDiscover(t *testing.T) {
	t.Parallel()
	wantSurface(t, streamable(t, notes, "-discover=ignore"), probe.Options{Timeout: 9 * time.Second}, notes)
}

func TestUnusableServersGiveTheRealCause(t *testing.T) {
	together(t, map[string]transport{"stdio": stdio, "http": streamable}, func(t *testing.T, over transport) {
		for cause, flags := range map[string][]string{
			`only revisions ["2030-01-01"]`: {result("server/discover", `{"supportedVersions":["2030-01-01"]}`)},
			`only revisions ["2031-01-01"]`: {
				refusal("server/discover", `{"code":-32022,"message":"","data":{"supported":["2031-01-01"]}}`),
			},
			`speaks revision "2023-01-01"`: {"-era=legacy", "-version=2023-01-01"},
			"error -32021: needs tasks":    {refusal("server/discover", `{"code":-32021,"message":"needs tasks"}`)},
			"error -32603: database is down": {
				"-era=modern", refusal("server/discover", `{"code":-32603,"message":"database is down"}`),
			},
			"duplicate key": {
				"-era=modern", result("server/discover", `{"instructions":"a","instructions":"b"}`),
			},
		} {
			t.Run(cause, func(t *testing.T) { wantError(t, over(t, notes, flags...), probe.Options{}, cause) })
		}
	})
}

func TestOfficialSDK(t *testing.T) {
	const (
		schema = `{"type":"object","properties":{"query":{"type":"string"}},` +
			`"required":["query"],"additionalProperties":false}`
		declared = `{
		  "serverInfo": {"name": "sdk", "version": "1.2.3"},
		  "capabilities": {"logging": {}, "prompts": {"listChanged": true},
		    "resources": {"listChanged": true}, "tools": {"listChanged": true}},
		  "instructions": "Search first.",
		  "tools": [
		    {"name": "search", "description": "Search the notes.", "inputSchema": ` + schema + `},
		    {"name": "count", "description": "Count the notes that match.", "inputSchema": ` + schema + `}
		  ],
		  "prompts": [{"name": "summarise"}],
		  "resourceTemplates": [{"name": "note", "uriTemplate": "note://{id}"}]
		}`
	)
	type peer struct {
		launch clients.Launch
		speaks string
	}
	url := serve(t, sdkpeer.Handler(sdkpeer.New()))
	together(t, map[string]peer{
		"stdio":          {self("sdk"), modern},
		"slow stdio":     {self("sdk", slowStart), modern},
		"stateless http": {clients.Launch{URL: url + "/modern"}, modern},
		"stateful http":  {clients.Launch{URL: url + "/legacy"}, legacy},
		"detected sse":   {clients.Launch{URL: url + "/sse"}, legacy},
		"configured sse": {clients.Launch{URL: url + "/sse", Transport: "sse"}, legacy},
	}, func(t *testing.T, p peer) {
		if got := wantSurface(t, p.launch, probe.Options{}, declared); got.ProtocolVersion != p.speaks {
			t.Errorf("got revision %q, want %q", got.ProtocolVersion, p.speaks)
		}
	})
}
