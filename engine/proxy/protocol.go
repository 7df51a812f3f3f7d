package proxy

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// The notifications that the proxy handles, besides those in listChanges.
const (
	notifyToolsChanged    = "notifications/tools/list_changed"
	notifyProgress        = "notifications/progress"
	notifyLog             = "notifications/message"
	notifyCancelled       = "notifications/cancelled"
	notifyResourceUpdated = "notifications/resources/updated"
	notifyAcknowledged    = "notifications/subscriptions/acknowledged"
	notifyRootsChanged    = "notifications/roots/list_changed"
	notifyPageVisited     = "notifications/elicitation/complete"
)

// The requests by which a server asks for input, besides [enforce.MethodSample].
const (
	methodElicit    = "elicitation/create"
	methodListRoots = "roots/list"
)

// inputCapability gives the capability that a client must declare to be sent each request for input.
var inputCapability = map[string]string{
	enforce.MethodSample: "sampling",
	methodElicit:         "elicitation",
	methodListRoots:      "roots",
}

// inputRequired is the type of the result with which a modern server asks for input.
const inputRequired = "input_required"

func asksForInput(result wire.Object) bool { return result.Text("resultType") == inputRequired }

// mayAskForInput reports whether the result of a method may be of the type inputRequired.
func mayAskForInput(method string) bool {
	return method == enforce.MethodCallTool || method == enforce.MethodGetPrompt || method == enforce.MethodReadResource
}

var errNotRelayed = mcpserver.Errorf(wire.MethodNotFound, "the proxy does not relay this method")

// emptyObject returns {}, where the zero Object would be absent.
func emptyObject() wire.Object { return wire.ObjectOf([]byte("{}")) }

func isTrue(o wire.Object, name string) bool { return o.Get(name).Kind() == 't' }

// withMeta replaces the _meta of an object, and leaves out one that is empty.
func withMeta(o, meta wire.Object) wire.Object {
	if meta.Len() == 0 {
		return o.Without("_meta")
	}
	return o.With("_meta", meta.Bytes())
}

// jsonArray joins values without spelling them anew.
func jsonArray(values []jsontext.Value) jsontext.Value {
	joined := []byte{'['}
	for i, value := range values {
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = append(joined, value...)
	}
	return append(joined, ']')
}

// sameToken reports whether two ids, cursors or progress tokens are present and equal, however a string is escaped.
func sameToken(a, b jsontext.Value) bool {
	if a == nil {
		return false
	}
	bothStrings := a.Kind() == '"' && b.Kind() == '"'
	return bytes.Equal(a, b) || bothStrings && wire.Unquote(a) == wire.Unquote(b)
}
