package proxy

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// In a form field, a header or a variable, one member says what another holds.
var (
	labelKeys = []string{"name", "key", "label", "field", "element", "selector", "id", "type", "placeholder"}
	valueKeys = []string{"value", "values", "text", "input"}
)

// findPrivate notes the values in v that a key above them, or a label beside them, shows to be secret.
func (x *excerpt) findPrivate(v *tree.Value, private bool) {
	if private && (v.Text() != "" || v.Kind() == tree.Number) {
		x.markPrivate(v)
	}
	for _, item := range v.Items() {
		x.findPrivate(item, private)
	}
	for _, m := range v.Members() {
		labelled := slices.Contains(valueKeys, strings.ToLower(m.Name)) && hasPrivateLabel(v)
		x.findPrivate(m.Value, private || labelled || redact.PrivateName(m.Name))
	}
}

// findSecretNames adds the values under names that redact.SecretName knows. It is for an
// outline, which does not go over the values that it omits.
func (x *excerpt) findSecretNames(v *tree.Value, name string) {
	if name != "" && (v.Kind() == tree.Number || len(redact.Find(name, v.Text())) > 0) {
		x.markPrivate(v)
	}
	for _, item := range v.Items() {
		x.findSecretNames(item, name)
	}
	for _, m := range v.Members() {
		inner := name
		if inner == "" && redact.SecretName(m.Name) {
			inner = m.Name
		}
		x.findSecretNames(m.Value, inner)
	}
}

func (x *excerpt) markPrivate(leaf *tree.Value) {
	if x.private == nil {
		x.private = map[*tree.Value]bool{}
	}
	x.private[leaf] = true
	if leaf.Kind() == tree.Number {
		x.name(leaf.String())
	} else {
		x.name(leaf.Text())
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
