package proxy

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

func (s *session) initialize(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.greeting(r).With("protocolVersion", wire.Quote(r.NegotiatedVersion())).With("serverInfo", s.self()), nil
}

func (s *session) discover(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.own(r, s.greeting(r).With("supportedVersions", wire.Marshal(mcpserver.Versions).Bytes())), nil
}

func (s *session) self() jsontext.Value {
	return wire.Object{}.With("name", wire.Quote("sentinel")).With("version", wire.Quote(s.opts.Version)).Bytes()
}

// greeting advertises no extension: tool output and instructions would travel there unchecked.
func (s *session) greeting(r *mcpserver.Request) wire.Object {
	c := s.settle(r, (*standing).owes)
	offered := wire.Object{}.With("tools", []byte(`{"listChanged":true}`))
	for _, st := range c.standings {
		for _, capability := range [][2]string{
			{"prompts", `{"listChanged":true}`}, {"resources", `{"listChanged":true}`}, {"completions", `{}`}, {"logging", `{}`},
		} {
			if name := capability[0]; st.declares.Has(name) && !offered.Has(name) {
				offered = offered.With(name, []byte(capability[1]))
			}
		}
		if isTrue(st.declares.Object("resources"), "subscribe") {
			offered = offered.With("resources", []byte(`{"listChanged":true,"subscribe":true}`))
		}
	}
	return wire.Object{}.With("capabilities", offered.Bytes()).With("instructions", instructions(c))
}

func isTrue(o wire.Object, name string) bool { return o.Get(name).Kind() == 't' }

// instructions says whose each text is, unless there is one server.
func instructions(c *catalogue) jsontext.Value {
	var texts []string
	for _, e := range c.served(surface.Instructions) {
		text := wire.Unquote(e.definition.Bytes())
		if text != "" && len(c.standings) > 1 {
			text = fmt.Sprintf("# Instructions of %s\n\n%s", server(e.standing.upstream.name), text)
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return wire.Quote(strings.Join(texts, "\n\n"))
}

// list serves a whole list in one page.
func (s *session) list(kind surface.Kind) handler {
	return func(r *mcpserver.Request) (wire.Object, *wire.Error) {
		if r.Params.Text("cursor") != "" {
			return wire.Object{}, errCursor
		}
		var definitions []jsontext.Value
		for _, e := range s.listing(r).served(kind) {
			definitions = append(definitions, e.listedTo(r).Bytes())
		}
		return s.own(r, wire.Object{}.With(string(kind), array(definitions))), nil
	}
}

var errCursor = wire.Errorf(wire.InvalidParams, "sentinel: the proxy did not give this cursor")

// array joins values without spelling them anew.
func array(values []jsontext.Value) jsontext.Value {
	joined := []byte{'['}
	for i, value := range values {
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = append(joined, value...)
	}
	return append(joined, ']')
}

// own completes a result that the proxy wrote. A cached list would outlive a withdrawal.
func (s *session) own(r *mcpserver.Request, result wire.Object) wire.Object {
	if !r.Modern {
		return result
	}
	return uncached(completed(r, result)).With("_meta", wire.Object{}.With(wire.MetaServer, s.self()).Bytes())
}
