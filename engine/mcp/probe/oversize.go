package probe

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// boundResult replaces each definition or list in a raw result that is past a limit on size with a small stand-in.
// [surface.Surface.Bounded] would do so later, but this way the oversize text is never parsed. A result that is within
// the limits is returned as it is.
func boundResult(result wire.Object) wire.Object {
	if len(result.Bytes()) <= surface.MaxDefinition {
		return result
	}
	for _, kind := range surface.Kinds {
		raw := result.Get(string(kind))
		if kind.IsList() {
			result = result.With(string(kind), boundList(kind, raw))
		} else {
			result = result.With(string(kind), boundDefinition(kind, raw))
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

// boundDefinition returns the definition, or its stand-in if it is too large.
func boundDefinition(kind surface.Kind, raw jsontext.Value) jsontext.Value {
	if len(raw) <= surface.MaxDefinition {
		return raw
	}
	hash := surface.Hash(sha256.Sum256(raw))
	name := ""
	if kind.IsList() {
		const longestEscape = len(`\u0000`)
		name = hash.String()
		if quoted := wire.ObjectOf(raw).Get(kind.Key()); len(quoted) <= longestEscape*surface.MaxName {
			name = wire.Unquote(quoted)
		}
	}
	return surface.StandIn(kind, name, surface.Oversize{Bytes: len(raw)}, hash).Append(nil)
}

// boundList bounds each definition of a list. If the list is still too large, one stand-in replaces all of it.
func boundList(kind surface.Kind, raw jsontext.Value) jsontext.Value {
	if len(raw) <= surface.MaxDefinition || raw.Kind() != '[' {
		return raw
	}
	var kept [][]byte
	var whole surface.Oversize
	for definition := range wire.Elements(raw) {
		definition = boundDefinition(kind, definition)
		whole.Bytes += len(definition)
		whole.Items++
		if whole.Bytes <= surface.MaxSurface {
			kept = append(kept, definition)
		}
	}
	if whole.Bytes > surface.MaxSurface {
		kept = [][]byte{surface.StandIn(kind, "", whole, sha256.Sum256(raw)).Append(nil)}
	}
	return slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]"))
}
