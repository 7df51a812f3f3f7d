package report

import (
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Surface returns the whole of a surface as text, each item's prose first.
func Surface(s surface.Surface, colour bool) string {
	p := page{palette: palette(colour)}
	if s.ProtocolVersion != "" {
		p.printf("protocol: %s (%s)\n", visible.Line(s.ProtocolVersion), s.Era())
	}
	if s.ServerVersion != "" {
		p.printf("version: %s\n", visible.Line(s.ServerVersion))
	}
	p.printf("root: %s\n", s.Root())
	for _, it := range s.Items() {
		p.printf("\n%s", it.Kind.Noun())
		if it.Kind.IsList() {
			p.printf(" %s", p.paint(bold, visible.Line(it.Name)))
		}
		p.printf("\n")
		p.quote(visibleLines(it.String()))
	}
	return p.String()
}
