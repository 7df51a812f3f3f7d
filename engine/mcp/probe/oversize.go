package probe

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// boundResult does for a result as it was sent what Surface.Bounded does later, so that what is past a limit is
// never parsed. It returns a result that is within the limits as it is.
func boundResult(result wire.Object) wire.Object {
	if len(result.Bytes()) <= surface.MaxDefinition {
		return result
	}
	for _, kind := range surface.Kinds {
		sent := result.Get(string(kind))
		if kind.IsList() {
			result = result.With(string(kind), boundList(kind, sent))
		} else {
			result = result.With(string(kind), boundDefinition(kind, sent))
		}
	}
	meta := result.Object("_meta")
	if info := meta.Get(surface.ModernServerInfo); info != nil {
		meta = meta.With(surface.ModernServerInfo, boundDefinition(surface.ServerInfo, info))
		result = result.With("_meta", meta.Bytes())
	}
	// An edited result gets a buffer of its own, so that nothing keeps the message alive.
	return wire.ObjectOf(result.Bytes())
}

func boundDefinition(kind surface.Kind, sent jsontext.Value) jsontext.Value {
	if len(sent) <= surface.MaxDefinition {
		return sent
	}
	hash, name := surface.Hash(sha256.Sum256(sent)), ""
	if kind.IsList() {
		const longestEscape = len(`\u0000`)
		name = hash.String()
		if quoted := wire.ObjectOf(sent).Get(kind.Key()); len(quoted) <= longestEscape*surface.MaxName {
			name = wire.Unquote(quoted)
		}
	}
	return surface.StandIn(kind, name, surface.Oversize{Bytes: len(sent)}, hash).Append(nil)
}

func boundList(kind surface.Kind, sent jsontext.Value) jsontext.Value {
	if len(sent) <= surface.MaxDefinition || sent.Kind() != '[' {
		return sent
	}
	var kept [][]byte
	var whole surface.Oversize
	for definition := range wire.Elements(sent) {
		definition = boundDefinition(kind, definition)
		whole.Bytes += len(definition)
		whole.Items++
		if whole.Bytes <= surface.MaxSurface {
			kept = append(kept, definition)
		}
	}
	if whole.Bytes > surface.MaxSurface {
		kept = [][]byte{surface.StandIn(kind, "", whole, sha256.Sum256(sent)).Append(nil)}
	}
	return slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]"))
}
