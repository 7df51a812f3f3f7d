package mcptest

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const modernVersion = "2026-07-28"

type request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Cursor *string `json:"cursor"`
		Meta   struct {
			Version      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// receive logs and decodes a message. It also switches the surface file if the message triggers -face.
func (s *server) receive(data []byte) (r request) {
	if text, file, ok := strings.Cut(s.face, "="); ok && strings.Contains(string(data), text) {
		s.mu.Lock()
		s.file = file
		s.mu.Unlock()
	}
	appendLine(s.log, string(data))
	must(json.Unmarshal(data, &r))
	return r
}

func (r request) modern() bool {
	return r.Params.Meta.Version == modernVersion && r.Params.Meta.Capabilities != nil
}

func (r request) result(members ...string) string {
	if r.modern() {
		members = append(members, `"resultType":"complete","ttlMs":0,"cacheScope":"private"`)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{%s}}`, r.ID, strings.Join(members, ","))
}

func (r request) failure(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, r.ID, code, message)
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// surface holds the members of a surface file, each on one line.
type surface map[string]jsontext.Value

func (s *server) read() (file surface) {
	data, err := os.ReadFile(s.file)
	must(err)
	must(json.Unmarshal([]byte(strings.NewReplacer("\r", "", "\n", "").Replace(string(data))), &file, lenient))
	return file
}

// handshake returns the server's info, and the other members of the result of initialize or server/discover.
func (f surface) handshake() (info string, members []string) {
	declared := `"tools":{}`
	if f["prompts"] != nil {
		declared += `,"prompts":{}`
	}
	if f["resources"] != nil || f["resourceTemplates"] != nil {
		declared += `,"resources":{}`
	}
	members = []string{`"capabilities":` + cmp.Or(string(f["capabilities"]), "{"+declared+"}")}
	if text := f["instructions"]; text != nil {
		members = append(members, `"instructions":`+string(text))
	}
	return cmp.Or(string(f["serverInfo"]), `{"name":"fake","version":"1.0.0"}`), members
}

// session is what the server remembers of one client.
type session struct{ discovered, initialized bool }

var listKeys = map[string]string{
	"tools/list":               "tools",
	"prompts/list":             "prompts",
	"resources/list":           "resources",
	"resources/templates/list": "resourceTemplates",
}

// answer returns the messages that a request calls for, the response last.
func (s *server) answer(client *session, r request) (messages []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	client.initialized = client.initialized || r.Method == "notifications/initialized"
	if s.hang || r.ID == nil || r.Method == "" || r.Method == "server/discover" && s.discover != "" {
		return nil
	}
	if s.notify {
		messages = append(messages,
			`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"working"}}`,
			`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`)
	}
	response := s.respond(client, r)
	if s.ask && r.Method == "tools/list" {
		for _, method := range []string{"ping", "roots/list", "sampling/createMessage"} {
			messages = append(messages, fmt.Sprintf(`{"jsonrpc":"2.0","id":%[1]q,"method":%[1]q}`, method))
		}
	}
	if s.then != "" && r.Method == "tools/list" {
		s.file, s.then = s.then, ""
		messages = append(messages, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	}
	if response == "" {
		return messages
	}
	return append(messages, response)
}

func (s *server) respond(client *session, r request) string {
	if text, ok := s.replies[r.Method]; ok {
		return strings.ReplaceAll(text, "$ID", string(r.ID))
	}
	file := s.read()
	key := listKeys[r.Method]
	info, handshake := file.handshake()
	modern := r.modern() && s.era != "legacy"
	switch {
	case r.Method == "server/discover":
		client.discovered = true
		if modern {
			versions := `"supportedVersions":["` + modernVersion + `"]`
			meta := `"_meta":{"io.modelcontextprotocol/serverInfo":` + info + `}`
			return r.result(append(handshake, versions, meta)...)
		}
	case r.Method == "initialize" && s.strict && client.discovered:
		return r.failure(-32600, "duplicate initialize")
	case r.Method == "initialize" && s.era != "modern":
		return r.result(append(handshake, `"protocolVersion":"`+s.version+`"`, `"serverInfo":`+info)...)
	case key != "" && !modern && !client.initialized:
		return r.failure(-32600, "not initialized")
	case key == "tools", file[key] != nil:
		return r.result(s.list(key, file[key], r.Params.Cursor)...)
	}
	return r.failure(-32601, "Method not found")
}

// list returns the members of the page at cursor.
func (s *server) list(key string, whole jsontext.Value, cursor *string) []string {
	var items []jsontext.Value
	if whole != nil && json.Unmarshal(whole, &items, lenient) != nil {
		return []string{fmt.Sprintf("%q:%s", key, whole)}
	}
	size := cmp.Or(s.page, len(items))
	from := 0
	if cursor != nil {
		from, _ = strconv.Atoi(*cursor)
		if *cursor == "" && s.cursor == "empty" {
			from = size
		}
	}
	var page []string
	for _, item := range items[min(from, len(items)):min(from+size, len(items))] {
		page = append(page, string(item))
	}
	members := []string{fmt.Sprintf("%q:[%s]", key, strings.Join(page, ","))}
	switch more := from+size < len(items); {
	case s.cursor == "repeat":
		return append(members, `"nextCursor":"again"`)
	case s.cursor == "empty" && more && cursor == nil, s.cursor == "last" && !more:
		return append(members, `"nextCursor":""`)
	case more:
		return append(members, fmt.Sprintf(`"nextCursor":"%d"`, from+size))
	}
	return members
}
