package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// newLines returns a reader in which ReadSlice finds room for any line.
func newLines(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, 2<<20) }

// relay is the baseline. It copies whole lines to and from a server, and neither parses nor allocates.
func relay(server *exec.Cmd) error {
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return err
	}
	go copyLines(in, os.Stdin)
	copyLines(os.Stdout, out)
	return server.Wait()
}

func copyLines(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for lines := newLines(from); ; {
		line, err := lines.ReadSlice('\n')
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil {
			return
		}
	}
}

// tool is a tool of the server. It returns its "path" argument, so that no two
// results are alike, and then its text.
type tool struct {
	name string
	text []byte // as the inside of a JSON string
}

var tools = []tool{{"small", prose(64)}, {"64KB", prose(64 << 10)}, {"1MB", prose(1 << 20)}}

// prose returns size bytes with the escapes and the few wide characters that a document has.
func prose(size int) []byte {
	var text []byte
	for n := 0; ; n++ {
		line := fmt.Sprintf(`Order %d left the depot in Malmö on time, and its label reads \"fragile\".\n`, n)
		if len(text)+len(line) > size {
			return append(text, "The parcel was weighed, sorted and sent on to the next depot by the evening train, as is usual."[:size-len(text)]...)
		}
		text = append(text, line...)
	}
}

// serve is a server of one era that does next to nothing, so that it hides none of the proxy's cost.
func serve(isModern bool) error {
	const capabilities, info = `"capabilities":{"tools":{}}`, `{"name":"bench","version":"1"}`
	var definitions []string
	texts := map[string][]byte{}
	for _, t := range tools {
		texts[t.name] = t.text
		definitions = append(definitions, `{"name":"`+t.name+`","description":"Returns a document.",`+
			`"inputSchema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}`)
	}
	opening := `,"result":{`
	results := map[string]string{"tools/list": `"tools":[` + strings.Join(definitions, ",") + `]`}
	if isModern {
		const caching = `,"ttlMs":0,"cacheScope":"private"`
		opening += `"resultType":"complete",`
		results["tools/list"] += caching
		results["server/discover"] = `"supportedVersions":["` + modern.revision + `"],` + capabilities + caching +
			`,"_meta":{"io.modelcontextprotocol/serverInfo":` + info + `}`
	} else {
		results["initialize"] = `"protocolVersion":"` + legacy.revision + `",` + capabilities + `,"serverInfo":` + info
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
			out.Write(texts[request.Params.Name])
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
