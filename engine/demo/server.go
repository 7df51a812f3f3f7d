package demo

import (
	"sync"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// server is an MCP server that declares and answers what the scenario says.
type server struct {
	mu       sync.Mutex
	declares *tree.Value
	result   string // of any call
	reached  bool
}

// release changes what the server declares by a merge patch, as a new version would.
func (s *server) release(patch *tree.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.declares = merge(s.declares, patch)
}

// merge applies a JSON merge patch (RFC 7396).
func merge(target, patch *tree.Value) *tree.Value {
	switch patch.Kind() {
	case tree.Null:
		return nil
	case tree.Object:
		target = tree.NewObject(target.Members()...)
		for _, m := range patch.Members() {
			target = target.With(m.Name, merge(target.Get(m.Name), m.Value))
		}
		return target
	default:
		return patch
	}
}

// expectCall sets the result of the next call.
func (s *server) expectCall(result string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result = result
	s.reached = false
}

// called reports whether a call has come since the last expectCall.
func (s *server) called() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reached
}

type object = map[string]any

func (s *server) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result := object{"resultType": "complete"}
	switch r.Method {
	case "server/discover":
		result["supportedVersions"] = []string{wire.ModernVersion}
		result["capabilities"] = object{"tools": object{}}
		if instructions := s.declares.Get("instructions"); instructions != nil {
			result["instructions"] = instructions
		}
	case "tools/list":
		var tools []*tree.Value
		for _, m := range s.declares.Get("tools").Members() {
			tools = append(tools, m.Value.With("name", tree.NewString(m.Name)))
		}
		result["tools"] = tools
	case "tools/call":
		s.reached = true
		result["content"] = []object{{"type": "text", "text": s.result}}
	default:
		return wire.Object{}, wire.Errorf(wire.MethodNotFound, "method not found")
	}
	return wire.Marshal(result), nil
}

func (*server) Notify(wire.Message) {}
func (*server) Close()              {}
