package proxy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// What a span holds of a call.
const (
	maxText      = 4 << 10 // of one string, and of a result
	maxArguments = 32 << 10
	maxValues    = 1 << 10
	overlap      = 1 << 10 // is read beyond a cut, so that a secret across it is still recognised
)

// excerpt takes what may be recorded from one payload.
type excerpt struct {
	known   *strings.Replacer
	partial bool
	// named holds the values that only their names show to be secrets. A server may repeat them without.
	named []string
	// private holds the values whose name, or whose label beside them, says that they are secret.
	private map[*tree.Value]bool
}

func (x *excerpt) name(secret string) {
	const shortest, most = 4, 16
	if len(secret) >= shortest && len(x.named) < most && !strings.Contains(policy.Redacted, secret) && !slices.Contains(x.named, secret) {
		x.named = append(x.named, secret)
	}
}

// text is the value of name, if that is not empty.
func (x *excerpt) text(name, text string, limit int) string {
	kept := x.known.Replace(text[:min(len(text), limit+overlap)])
	for _, secret := range x.named {
		kept = strings.ReplaceAll(kept, secret, policy.Redacted)
	}
	kept = redact.Replace(name, kept, func(secret string, class redact.Class) string {
		if class == redact.Password {
			x.name(secret)
		}
		return policy.Redacted
	})
	kept = redact.ReplacePrivate(kept, func(secret string) string {
		x.name(secret)
		return policy.Redacted
	})
	end := min(limit, len(kept))
	if len(text) > limit+overlap { // redaction may have moved the half of a secret up from there
		end = max(0, min(limit, len(kept)-overlap))
	}
	if len(text) > limit || end < len(kept) {
		kept = strings.ToValidUTF8(kept[:end], "") + policy.Cut
	}
	x.partial = x.partial || kept != text
	return kept
}

// value is nil if a key would have to change, which could hide another.
func (x *excerpt) value(name string, v *tree.Value, limit int) *tree.Value {
	if x.private[v] {
		x.partial = true
		return tree.NewString(policy.Redacted)
	}
	switch v.Kind() {
	case tree.String:
		return tree.NewString(x.text(name, v.Text(), limit))
	case tree.Number:
		if redact.SecretName(name) || isCardNumber(v) {
			x.partial = true
			x.name(v.String())
			return tree.NewString(policy.Redacted)
		}
	case tree.Array:
		items := make([]*tree.Value, len(v.Items()))
		for i, item := range v.Items() {
			if items[i] = x.value(name, item, limit); items[i] == nil {
				return nil
			}
		}
		return tree.NewArray(items...)
	case tree.Object:
		members := make([]tree.Member, len(v.Members()))
		for i, m := range v.Members() {
			inner := m.Name
			if redact.SecretName(name) {
				inner = name
			}
			if members[i] = (tree.Member{Name: m.Name, Value: x.value(inner, m.Value, limit)}); members[i].Value == nil || x.text("", m.Name, limit) != m.Name {
				return nil
			}
		}
		return tree.NewObject(members...)
	default:
	}
	return v
}

// whole goes over a payload again if a name has shown a secret, which may stand before that too.
func (x *excerpt) whole(v *tree.Value, limit int) *tree.Value {
	x.findPrivate(v, false)
	had := len(x.named)
	if kept := x.value("", v, limit); len(x.named) == had {
		return kept
	}
	return x.value("", v, limit)
}

// arguments keeps their structure, which a replay needs, for as long as they fit.
func (x *excerpt) arguments(raw jsontext.Value, parsed *tree.Value) jsontext.Value {
	const short = 256
	if raw == nil {
		return nil
	}
	for _, limit := range []int{maxText, short} {
		if parsed == nil {
			break
		}
		if kept := x.whole(parsed, limit).Append(nil); kept != nil && len(kept) <= maxArguments {
			return kept
		}
	}
	return x.asText(raw, maxText)
}

func (x *excerpt) result(raw jsontext.Value, limit int) jsontext.Value {
	if len(raw) <= limit {
		parsed, _ := tree.Parse(raw) // what cannot be read is kept as text
		if kept := x.whole(parsed, limit); kept != nil {
			return kept.Append(nil)
		}
	}
	return x.asText(raw, limit)
}

func (x *excerpt) asText(raw jsontext.Value, limit int) jsontext.Value {
	x.partial = true
	const longestEscape = len(`\u0000`)
	return wire.Quote(x.text("", unescaped(raw[:min(len(raw), 2*longestEscape*limit)], limit+overlap+1), limit))
}

// unescaped returns about n bytes of JSON as its strings read, since an escape in or before a secret would hide it.
func unescaped(raw []byte, n int) string {
	text := make([]byte, 0, n)
	for len(raw) > 0 && len(text) < n {
		// Each stretch between two quotation marks is read as the inside of a string.
		end := 0
		for end < min(len(raw), n-len(text)) && raw[end] != '"' && raw[end] >= ' ' {
			end += escapeLength(raw[end:])
		}
		if end = min(end, len(raw)); end == 0 {
			text, raw = append(text, raw[0]), raw[1:]
			continue
		}
		text, _ = jsontext.AppendUnquote(text, `"`+string(raw[:end])+`"`) // what is invalid is replaced
		raw = raw[end:]
	}
	return string(text)
}

// escapeLength is 1 where no escape starts.
func escapeLength(raw []byte) int {
	switch {
	case raw[0] != '\\' || len(raw) == 1:
		return 1
	case raw[1] == 'u':
		return len(`\u0000`)
	default:
		return len(`\n`)
	}
}

// parseArguments returns nil for arguments that cannot be read, or that are too many to record.
func parseArguments(raw jsontext.Value) *tree.Value {
	parsed, _ := tree.Parse(raw)
	return withinValueLimit(parsed)
}

// withinValueLimit returns nil for arguments that are too many to record.
func withinValueLimit(parsed *tree.Value) *tree.Value {
	n := 0
	for range parsed.All() {
		if n++; n > maxValues {
			return nil
		}
	}
	return parsed
}

// forStranger redacts as much of some texts as a remote shield will read.
func (x *excerpt) forStranger(texts []string) (kept []string, whole bool) {
	room := 128 << 10
	for _, text := range texts {
		if kept, room = append(kept, x.text("", text, room)), room-len(text); room < 0 {
			return kept, false
		}
	}
	return kept, true
}
