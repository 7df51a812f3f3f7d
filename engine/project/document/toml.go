package document

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// parseTOML reads the "mcp_servers" of a Codex config, the only one in TOML, by converting it to JSON.
func (d *document) parseTOML(text []byte) error {
	if err := checkTOMLSize(text); err != nil {
		return err
	}
	var config struct {
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	if err := toml.Unmarshal(text, &config); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
		return err
	}
	// JSON has no number for a timeout of inf.
	floatAsText := json.MarshalFunc(func(f float64) ([]byte, error) { return json.Marshal(fmt.Sprint(f)) })
	data, err := json.Marshal(config, json.WithMarshalers(floatAsText))
	if err != nil {
		return err
	}
	values, err := textfile.Measure(data)
	if err != nil {
		// A config is too small to exceed any other limit, and the line in err is not the file's.
		return textfile.ErrPath
	}
	if err := d.size.add(0, values); err != nil {
		return err
	}
	d.recordTOMLLines(text)
	d.value, err = tree.Parse(data)
	return err
}

// recordTOMLLines records the line on which each key first appears.
func (d *document) recordTOMLLines(text []byte) {
	var parser unstable.Parser
	parser.Reset(text)
	var table tree.Pointer
	for parser.NextExpression() {
		expr := parser.Expression()
		if expr.Kind == unstable.KeyValue {
			d.recordTOMLKey(text, table, expr)
		} else {
			table = d.recordTOMLKey(text, "", expr)
		}
	}
}

// recordTOMLKey records the line of each part of a dotted key, and returns the place that the key names.
func (d *document) recordTOMLKey(text []byte, at tree.Pointer, expr *unstable.Node) tree.Pointer {
	parts := expr.Key()
	for parts.Next() && len(at) <= textfile.MaxPath {
		part := parts.Node()
		at = at.Child(string(part.Data))
		if d.lines[at] == 0 {
			d.lines[at] = d.lineAt(text, int(part.Raw.Offset))
		}
	}
	return at
}
