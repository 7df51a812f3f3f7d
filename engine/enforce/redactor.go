package enforce

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// What a span holds of a call.
const (
	maxText      = 4 << 10 // of one string, and of a result
	maxArguments = 32 << 10
	maxValues    = 1 << 10
	overlap      = 1 << 10 // is read beyond a cut, so that a secret across the cut is still recognised
)

// redactor removes the secrets from one payload, and cuts it to size.
type redactor struct {
	// known removes the secrets that the run has been told of.
	known *strings.Replacer
	// found holds the values that only their names show to be secrets. A server may repeat them without the name.
	found []string
	// private holds the values whose key, or a label beside them, says that they are secret.
	private map[*tree.Value]bool
	// changed is set once anything has been redacted or cut.
	changed bool
}

// addFound has a secret removed wherever else it occurs.
func (r *redactor) addFound(secret string) {
	const minLength, maxCount = 4, 16
	if len(secret) < minLength || len(r.found) >= maxCount {
		return
	}
	// To replace a piece of the placeholder with the placeholder would make a text grow.
	if !strings.Contains(policy.Redacted, secret) && !slices.Contains(r.found, secret) {
		r.found = append(r.found, secret)
	}
}

// text redacts a text, and cuts it to about limit bytes. key is the name under which the text stands, if any.
func (r *redactor) text(key, text string, limit int) string {
	kept := r.known.Replace(text[:min(len(text), limit+overlap)])
	for _, secret := range r.found {
		kept = strings.ReplaceAll(kept, secret, policy.Redacted)
	}
	kept = redact.Replace(key, kept, func(secret string, class redact.Class) string {
		if class == redact.Password {
			r.addFound(secret)
		}
		return policy.Redacted
	})
	kept = redact.ReplacePrivate(kept, func(secret string) string {
		r.addFound(secret)
		return policy.Redacted
	})
	end := min(limit, len(kept))
	if len(text) > limit+overlap { // redaction may have moved half of a secret up from the end of what was read
		end = max(0, min(limit, len(kept)-overlap))
	}
	if len(text) > limit || end < len(kept) {
		kept = strings.ToValidUTF8(kept[:end], "") + policy.Cut
	}
	if kept != text {
		r.changed = true
	}
	return kept
}

// value redacts a JSON value that stands under key. It returns nil if a key
// inside the value would have to change, since that key could then hide another.
func (r *redactor) value(key string, v *tree.Value, limit int) *tree.Value {
	if r.private[v] {
		r.changed = true
		return tree.NewString(policy.Redacted)
	}
	switch v.Kind() {
	case tree.String:
		return tree.NewString(r.text(key, v.Text(), limit))
	case tree.Number:
		if !redact.SecretName(key) && !isCardNumber(v) {
			return v
		}
		r.changed = true
		r.addFound(v.String())
		return tree.NewString(policy.Redacted)
	case tree.Array:
		return r.array(key, v, limit)
	case tree.Object:
		return r.object(key, v, limit)
	default:
		return v
	}
}

func (r *redactor) array(key string, v *tree.Value, limit int) *tree.Value {
	items := make([]*tree.Value, len(v.Items()))
	for i, item := range v.Items() {
		items[i] = r.value(key, item, limit)
		if items[i] == nil {
			return nil
		}
	}
	return tree.NewArray(items...)
}

func (r *redactor) object(key string, v *tree.Value, limit int) *tree.Value {
	members := make([]tree.Member, len(v.Members()))
	for i, m := range v.Members() {
		innerKey := m.Name
		if redact.SecretName(key) { // everything below such a key is secret
			innerKey = key
		}
		value := r.value(innerKey, m.Value, limit)
		if value == nil {
			return nil
		}
		name := r.text("", m.Name, limit)
		if name != m.Name {
			return nil
		}
		members[i] = tree.Member{Name: name, Value: value}
	}
	return tree.NewObject(members...)
}

// document redacts a whole payload. If a name reveals a secret it makes a
// second pass, since the secret may also occur before that name.
func (r *redactor) document(v *tree.Value, limit int) *tree.Value {
	r.findPrivate(v, false)
	before := len(r.found)
	kept := r.value("", v, limit)
	if len(r.found) == before {
		return kept
	}
	return r.value("", v, limit)
}

// arguments redacts a call's arguments. It keeps their structure, which a replay needs, if they
// fit with their strings cut short. Otherwise, or if parsed is nil, they become one string.
func (r *redactor) arguments(raw jsontext.Value, parsed *tree.Value) jsontext.Value {
	const shortText = 256
	if raw == nil {
		return nil
	}
	if parsed != nil {
		for _, limit := range []int{maxText, shortText} {
			kept := r.document(parsed, limit).Append(nil)
			if kept != nil && len(kept) <= maxArguments {
				return kept
			}
		}
	}
	return r.asString(raw, maxText)
}

// result redacts what a server wrote. What is over the limit, or cannot be parsed, becomes one string.
func (r *redactor) result(raw jsontext.Value, limit int) jsontext.Value {
	if len(raw) <= limit {
		parsed, _ := tree.Parse(raw)
		kept := r.document(parsed, limit)
		if kept != nil {
			return kept.Append(nil)
		}
	}
	return r.asString(raw, limit)
}

// asString returns the start of a JSON value, redacted, as a JSON string.
func (r *redactor) asString(raw jsontext.Value, limit int) jsontext.Value {
	const longestEscape = len(`\u0000`)
	r.changed = true
	start := raw[:min(len(raw), 2*longestEscape*limit)]
	return quote(r.text("", unescape(start, limit+overlap+1), limit))
}

// forRemoteShield redacts as much of some texts as a remote shield will read.
func (r *redactor) forRemoteShield(texts []string) (kept []string, complete bool) {
	room := 128 << 10
	for _, text := range texts {
		kept = append(kept, r.text("", text, room))
		room -= len(text)
		if room < 0 {
			return kept, false
		}
	}
	return kept, true
}

// In a form field, a header or a variable, one member says what another holds.
var (
	labelKeys = []string{"name", "key", "label", "field", "element", "selector", "id", "type", "placeholder"}
	valueKeys = []string{"value", "values", "text", "input"}
)

// findPrivate marks the values in v that a key above them, or a label beside them, shows to be secret.
// private says whether v itself is below such a key.
func (r *redactor) findPrivate(v *tree.Value, private bool) {
	if private && (v.Text() != "" || v.Kind() == tree.Number) {
		r.markPrivate(v)
	}
	for _, item := range v.Items() {
		r.findPrivate(item, private)
	}
	for _, m := range v.Members() {
		labelled := slices.Contains(valueKeys, strings.ToLower(m.Name)) && hasPrivateLabel(v)
		r.findPrivate(m.Value, private || labelled || redact.PrivateName(m.Name))
	}
}

// findSecretNames marks the secrets under the keys that [redact.SecretName] knows. secretKey is such
// a key above v, if any. An outline needs this, since it does not visit the values that it omits.
func (r *redactor) findSecretNames(v *tree.Value, secretKey string) {
	if secretKey != "" && (v.Kind() == tree.Number || len(redact.Find(secretKey, v.Text())) > 0) {
		r.markPrivate(v)
	}
	for _, item := range v.Items() {
		r.findSecretNames(item, secretKey)
	}
	for _, m := range v.Members() {
		innerKey := secretKey
		if innerKey == "" && redact.SecretName(m.Name) {
			innerKey = m.Name
		}
		r.findSecretNames(m.Value, innerKey)
	}
}

func (r *redactor) markPrivate(leaf *tree.Value) {
	if r.private == nil {
		r.private = map[*tree.Value]bool{}
	}
	r.private[leaf] = true
	if leaf.Kind() == tree.Number {
		r.addFound(leaf.String())
	} else {
		r.addFound(leaf.Text())
	}
}

func hasPrivateLabel(object *tree.Value) bool {
	return slices.ContainsFunc(object.Members(), func(m tree.Member) bool {
		label := m.Value.Text()
		isLabel := slices.Contains(labelKeys, strings.ToLower(m.Name))
		return isLabel && (redact.PrivateName(label) || redact.SecretName(label))
	})
}

func isCardNumber(number *tree.Value) bool {
	digits := number.String()
	return redact.ReplacePrivate(digits, func(string) string { return policy.Redacted }) != digits
}

// parseArguments returns nil for arguments that cannot be read, or that are too many to record.
func parseArguments(raw jsontext.Value) *tree.Value {
	parsed, _ := tree.Parse(raw)
	return withinValueLimit(parsed)
}

// withinValueLimit returns the arguments, or nil if they are too many to record.
func withinValueLimit(arguments *tree.Value) *tree.Value {
	count := 0
	for range arguments.All() {
		count++
		if count > maxValues {
			return nil
		}
	}
	return arguments
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return quoted
}

// unescape returns about n bytes of JSON with its escapes decoded, since an
// escape in or before a secret would hide it. The JSON may be cut anywhere.
func unescape(raw []byte, n int) string {
	text := make([]byte, 0, n)
	for len(raw) > 0 && len(text) < n {
		// Each stretch between two quotation marks is read as the inside of a string.
		end := 0
		for end < min(len(raw), n-len(text)) && raw[end] != '"' && raw[end] >= ' ' {
			end += escapeLength(raw[end:])
		}
		end = min(end, len(raw))
		if end == 0 {
			text = append(text, raw[0])
			raw = raw[1:]
			continue
		}
		text, _ = jsontext.AppendUnquote(text, `"`+string(raw[:end])+`"`) // what is invalid is replaced
		raw = raw[end:]
	}
	return string(text)
}

// escapeLength returns the length of the escape at the start of raw, or 1 if there is none.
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
