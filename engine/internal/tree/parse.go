package tree

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gowebpki/jcs"
)

const (
	// MaxDepth is how deep arrays and objects may nest in one value.
	MaxDepth = 200
	// maxDigits bounds the work of reading one number exactly.
	maxDigits = 400
)

// Parse reads one JSON value. It refuses what two readers could take in two
// ways: duplicate names, invalid UTF-8 and lone surrogates.
func Parse(data []byte) (*Value, error) {
	v := new(Value)
	err := json.Unmarshal(data, v)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
		return nil, semantic.Err // without the names of Go types
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Literal returns the value of JSON that is known to be valid.
func Literal(text string) *Value {
	v, _ := Parse([]byte(text))
	return v
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (v *Value) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return v.decode(dec, 0) }

func (v *Value) decode(dec *jsontext.Decoder, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("JSON is nested more than %d deep", MaxDepth)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case 'n':
		*v = Value{kind: Null, text: "null"}
	case 't', 'f':
		*v = Value{kind: Bool, text: token.String()}
	case '"':
		*v = Value{kind: String, text: token.String()}
	case '0':
		v.kind = Number
		v.text, err = normalNumber(token.String())
	case '[':
		err = v.decodeArray(dec, depth)
	default:
		err = v.decodeObject(dec, depth)
	}
	return err
}

func (v *Value) decodeArray(dec *jsontext.Decoder, depth int) error {
	*v = Value{kind: Array}
	for dec.PeekKind() != ']' {
		item := new(Value)
		if err := item.decode(dec, depth+1); err != nil {
			return err
		}
		v.items = append(v.items, item)
	}
	_, err := dec.ReadToken()
	return err
}

func (v *Value) decodeObject(dec *jsontext.Decoder, depth int) error {
	var members []Member
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		m := Member{name.String(), new(Value)}
		if err := m.Value.decode(dec, depth+1); err != nil {
			return err
		}
		members = append(members, m)
	}
	*v = *sortedObject(members)
	_, err := dec.ReadToken()
	return err
}

// normalNumber gives every spelling of a number one form: that of RFC 8785,
// or plain decimal digits where that form would round it at or beyond 2^53.
func normalNumber(literal string) (string, error) {
	if len(literal) > maxDigits {
		return "", fmt.Errorf("a number is longer than the limit of %d characters", maxDigits)
	}
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return "", fmt.Errorf("the number %.40s is out of range", literal)
	}
	rounded, err := jcs.NumberToJSON(f)
	if err != nil || math.Abs(f) < 1<<53 {
		return rounded, err
	}
	exact, _ := new(big.Rat).SetString(literal)
	roundedValue, _ := new(big.Rat).SetString(rounded)
	if roundedValue.Cmp(exact) == 0 {
		return rounded, nil
	}
	decimals, _ := exact.FloatPrec()
	return exact.FloatString(decimals), nil
}

// Rat returns the value of a number, and nil for any other kind.
func (v *Value) Rat() *big.Rat {
	if v.Kind() != Number {
		return nil
	}
	r, _ := new(big.Rat).SetString(v.text)
	return r
}

// Rounded reports whether v is a number that RFC 8785 would change.
func (v *Value) Rounded() bool {
	const digitsOf2To53 = 16
	if v.Kind() != Number || len(v.text) < digitsOf2To53 {
		return false
	}
	f, _ := strconv.ParseFloat(v.text, 64)
	rounded, _ := jcs.NumberToJSON(f)
	return rounded != v.text
}
