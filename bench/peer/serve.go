package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/bench"
)

// serve is a server of one era that does next to nothing, so that it hides none of the proxy's cost.
func serve(isModern bool) error {
	const capabilities, info = `"capabilities":{"tools":{}}`, `{"name":"bench","version":"1"}`
	var definitions []string
	texts := map[string]func() []byte{}
	for _, t := range bench.Tools {
		texts[t.Name] = sync.OnceValue(t.Text)
		definitions = append(definitions, `{"name":"`+t.Name+`","description":"Returns a document.",`+
			`"inputSchema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]},`+
			`"annotations":{"readOnlyHint":true}}`)
	}
	opening := `,"result":{`
	results := map[string]string{"tools/list": `"tools":[` + strings.Join(definitions, ",") + `]`}
	if isModern {
		const caching = `,"ttlMs":0,"cacheScope":"private"`
		opening += `"resultType":"complete",`
		results["tools/list"] += caching
		results["server/discover"] = `"supportedVersions":["2026-07-28"],` + capabilities + caching +
			`,"_meta":{"io.modelcontextprotocol/serverInfo":` + info + `}`
	} else {
		results["initialize"] = `"protocolVersion":"2025-11-25",` + capabilities + `,"serverInfo":` + info
	}

	var out bytes.Buffer
	for lines := newLines(os.Stdin); ; {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return err
		}
		var request struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Name      string `json:"name"`
				Arguments struct {
					Path string `json:"path"`
				} `json:"arguments"`
			} `json:"params"`
		}
		if err := json.Unmarshal(line, &request); err != nil {
			return err
		}
		if request.ID == nil {
			continue
		}
		fmt.Fprintf(&out, `{"jsonrpc":"2.0","id":%s`, []byte(request.ID))
		switch result, known := results[request.Method]; {
		case request.Method == "tools/call":
			out.WriteString(opening + `"content":[{"type":"text","text":"` + request.Params.Arguments.Path + " ")
			out.Write(texts[request.Params.Name]())
			out.WriteString(`"}]}`)
		case known:
			out.WriteString(opening + result + "}")
		default:
			out.WriteString(`,"error":{"code":-32601,"message":"no such method"}`)
		}
		out.WriteString("}\n")
		if _, err := out.WriteTo(os.Stdout); err != nil {
			return err
		}
	}
}
