package project_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/project"
)

// These tests keep sentinel.schema.json in step with the loader. A new key goes
// into the schema and into testdata/every-key.yaml.

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	const stranger, mostListed = "~~~~~~~~", 25
	dir, unused := t.TempDir(), map[string]bool{}
	for _, p := range places(t) {
		object, ok := p.value.(map[string]any)
		if !ok || p.schema.AdditionalProperties != false {
			continue
		}
		for key, property := range p.schema.Properties {
			_, used := object[key]
			before, met := unused[property.Location]
			unused[property.Location] = !used && (before || !met)
		}
		// The loader answers an unknown key with those that it knows.
		object[stranger] = true
		err := loadSettings(t, dir, p.document)
		delete(object, stranger)
		_, list, _ := strings.Cut(fmt.Sprint(err), "expected one of: ")
		known := slices.Sorted(strings.SplitSeq(list, ", "))
		if len(known) >= mostListed {
			t.Errorf("%s: the loader lists only %d keys, so this test could miss one", p.path, mostListed)
		}
		if described := slices.Sorted(maps.Keys(p.schema.Properties)); !slices.Equal(known, described) {
			t.Errorf("%s:\nthe loader knows %v\nthe schema has   %v", p.path, known, described)
		}
	}
	for location, isUnused := range unused {
		if isUnused {
			t.Errorf("testdata/every-key.yaml does not use %s", location)
		}
	}
}

// TestSchemaAgreesWithTheLoader removes each member of the samples, and replaces
// it with every value that they hold and with some of each type.
func TestSchemaAgreesWithTheLoader(t *testing.T) {
	dir, schema, all := t.TempDir(), compileSchema(t), places(t)
	values := []any{true, 7, "text", []any{}, []any{"text"}, map[string]any{}, map[string]any{"a": "b"}}
	for _, p := range all {
		texts := []any{p.value}
		if p.schema.Enum != nil {
			texts = append(texts, p.schema.Enum.Values...)
		}
		for _, v := range texts {
			if _, ok := v.(string); ok && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
	}
	for _, p := range all {
		object, _ := p.value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			agree := func(change string) {
				bySchema := schema.Validate(p.document)
				byLoader := loadSettings(t, dir, p.document)
				if (bySchema == nil) != (byLoader == nil) {
					t.Errorf("%s/%s %s:\nthe loader says %v\nthe schema says %v", p.path, key, change, byLoader, bySchema)
				}
			}
			sample := object[key]
			delete(object, key)
			agree("removed")
			for _, v := range values {
				object[key] = v
				agree(fmt.Sprintf("set to %v", v))
			}
			object[key] = sample
		}
	}
}

// spot is a value in a sample, with the part of the schema that describes it.
type spot struct {
	document, value any
	path            string
	schema          *jsonschema.Schema
}

func places(t *testing.T) (all []spot) {
	samples, err := os.Open("../../testdata/every-key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer samples.Close()
	dir, schema := t.TempDir(), compileSchema(t)
	for decoder := yaml.NewDecoder(samples); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err := errors.Join(err, schema.Validate(document), loadSettings(t, dir, document)); err != nil {
			t.Fatalf("the sample %v: %v", document, err)
		}
		all = append(all, spot{document, document, "", schema}.andBelow()...)
	}
}

func (p spot) andBelow() []spot {
	for p.schema.Ref != nil {
		p.schema = p.schema.Ref
	}
	all := []spot{p}
	descend := func(name, value, schema any) {
		if s, _ := schema.(*jsonschema.Schema); s != nil {
			all = append(all, spot{p.document, value, fmt.Sprint(p.path, "/", name), s}.andBelow()...)
		}
	}
	switch value := p.value.(type) {
	case map[string]any:
		for key, member := range value {
			if property, ok := p.schema.Properties[key]; ok {
				descend(key, member, property)
			} else {
				descend(key, member, p.schema.AdditionalProperties)
			}
		}
	case []any:
		for i, item := range value {
			descend(i, item, p.schema.Items)
		}
	}
	return all
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("../../sentinel.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// loadSettings returns the loader's objection to a sentinel.yaml, or to one of its servers.
func loadSettings(t *testing.T, dir string, document any) error {
	text, err := yaml.Marshal(document)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, project.SettingsFile), text, 0o600)); err != nil {
		t.Fatal(err)
	}
	p, err := project.Load(dir)
	if errors.As(err, new(*policy.SyntaxError)) { // no schema can read a condition
		return nil
	} else if err != nil {
		return err
	}
	for _, s := range p.Servers {
		if strings.HasPrefix(fmt.Sprint(s.Problem), "its entry ") { // the rest are about this machine
			err = errors.Join(err, s.Problem)
		}
	}
	return err
}
