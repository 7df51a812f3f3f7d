package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxMessage is the size of the largest message that is read.
const MaxMessage = 64 << 20

// ErrTooLarge reports a message over MaxMessage.
var ErrTooLarge = fmt.Errorf("a message is larger than the limit of %d MiB", MaxMessage>>20)

// Message is a request, a notification or a response.
type Message struct {
	ID     jsontext.Value
	Method string
	Params Object
	Result Object
	Error  *Error

	// Header is sent beside a request of the modern era over HTTP.
	Header http.Header

	versioned bool // it has a "jsonrpc" member
}

// IsRequest reports whether m awaits a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Size is about the length of the encoded message.
func (m Message) Size() int {
	const envelope = 64
	return envelope + len(m.ID) + len(m.Method) + m.Params.size() + m.Result.size() + m.Error.size()
}

// Append appends the message to b as one line, without a line ending.
func (m Message) Append(b []byte) []byte {
	start := len(b)
	b = append(slices.Grow(b, m.Size()), `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		b = append(append(b, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		b, _ = jsontext.AppendQuote(append(b, `,"method":`...), m.Method)
		if m.Params.Present() {
			b = m.Params.append(append(b, `,"params":`...))
		}
	case m.Error != nil:
		b = append(append(b, `,"error":`...), m.Error.bytes()...)
	case m.Result.Present():
		b = m.Result.append(append(b, `,"result":`...))
	default:
		b = append(b, `,"result":{}`...)
	}
	// A line break between tokens would let a nested value pass for a message of its own.
	for _, lineBreak := range []byte("\r\n") {
		rest := b[start:]
		for {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i] = ' '
			rest = rest[i+1:]
		}
	}
	return append(b, '}')
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`

	raw jsontext.Value // as a peer sent it
}

// Errorf returns a JSON-RPC error that originates in Sentinel.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("error %d: %s", e.Code, e.Message) }

func (e *Error) size() int {
	if e == nil {
		return 0
	}
	return max(len(e.raw), len(e.Message)+len(e.Data))
}

func (e *Error) bytes() []byte {
	if e.raw != nil {
		return e.raw
	}
	return Marshal(e).Bytes()
}

// Error codes.
const (
	ParseError         = -32700
	InvalidRequest     = -32600
	MethodNotFound     = -32601
	InvalidParams      = -32602
	InternalError      = -32603
	NoSuchResource     = -32002 // legacy only
	URLNeeded          = -32042 // legacy only
	HeaderMismatch     = -32020
	CapabilityNeeded   = -32021
	UnsupportedVersion = -32022
)

var errNotRPC = errors.New("a message is not JSON-RPC")

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Decode reads one message in one pass. The message refers to data, which the caller must not change.
// Whatever another reader could take for a different message is rejected with an [*UnreadableError].
func Decode(data []byte) (Message, error) {
	dec := decoders.Get().(*jsontext.Decoder)
	dec.Reset(bytes.NewBuffer(data), allowSplitSurrogates)
	m, err := readMessage(dec, data)
	decoders.Put(dec)
	if err == nil {
		return m, nil
	}
	var o outline
	o.add(data)
	unreadable := o.unreadable(err)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		unreadable.Err = fmt.Errorf("a message has a duplicate key at %q", syntax.JSONPointer)
	} else if isSyntax {
		unreadable.Err = fmt.Errorf("a message is not valid JSON: %w at %q", syntax.Err, syntax.JSONPointer)
		unreadable.InvalidJSON = true
	}
	return Message{}, unreadable
}

func readMessage(dec *jsontext.Decoder, data []byte) (Message, error) {
	var m Message
	token, err := dec.ReadToken()
	if err != nil {
		return m, err
	}
	if token.Kind() != '{' {
		return m, errNotRPC
	}
	for dec.PeekKind() != '}' {
		if err := m.readMember(dec, data); err != nil {
			return m, err
		}
	}
	if err := readEnd(dec, data); err != nil {
		return m, err
	}
	if m.Result.IsObject() && (m.Error != nil || m.Method != "") {
		return m, errors.New("a message has a result and also an error or a method")
	}
	return m, nil
}

// readEnd reads the closing bracket, and checks that nothing follows it in data.
func readEnd(dec *jsontext.Decoder, data []byte) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	if len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return &jsontext.SyntacticError{Err: errors.New("text follows it")}
	}
	return nil
}

// readMember reads the next top-level member of a message into m.
func (m *Message) readMember(dec *jsontext.Decoder, data []byte) error {
	quoted, err := readValue(dec, data)
	if err != nil {
		return err
	}
	name := Unquote(quoted)
	switch name {
	case "params":
		m.Params, err = readObject(dec, data)
		return err
	case "result":
		m.Result, err = readObject(dec, data)
		return err
	}
	value, err := readValue(dec, data)
	if err != nil {
		return err
	}
	switch name {
	case "jsonrpc":
		m.versioned = true
	case "id":
		m.ID = bytes.Clone(value) // an id is kept for longer than its message
	case "method":
		m.Method = Unquote(value)
		if m.Method == "" && value.Kind() != 'n' {
			return errNotRPC
		}
	case "error":
		if err := json.Unmarshal(value, &m.Error, allowSplitSurrogates); err != nil {
			return errNotRPC
		}
		if m.Error != nil {
			m.Error.raw = value
		}
	}
	return lookalike(name, []string{"jsonrpc", "id", "method", "params", "result", "error"})
}
