package project

import (
	"maps"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/config"
	"github.com/sentinel/sentinel/engine/internal/redact"
)

// Review describes the launch as Launch.String does, but spells out each field that differs from the approved launch.
// Only recognised secrets stay masked, so it is only for the terminal of the person who is asked to start the server.
func (s *Server) Review(approved config.Launch) string {
	was, readable := maps.Collect(approved.Fields()), maps.Collect(s.readableLaunch().Fields())
	var lines []string
	for field, value := range s.Launch.Fields() {
		if value != was[field] {
			value = readable[field]
		}
		lines = append(lines, field+": "+strings.ReplaceAll(value, "\n", `\n`))
	}
	return strings.Join(lines, "\n")
}

// showReserved escapes the text for which maskTemplate would hash a whole template, and so hide it.
var showReserved = strings.NewReplacer("\x00", `\x00`, "\x01", `\x01`, "\x02", `\x02`, "${<", `${\<`)

func (s *Server) readableLaunch() config.Launch {
	portable := WithoutRoot(s.root)
	launch := s.Declared.MapTemplates(func(field, name, template string) string {
		return maskTemplate(s.ownerOf(field, name), showReserved.Replace(portable(template)), placeholder)
	}).MaskCredentials()
	if s.Declared.EnvFile == "" {
		return launch
	}
	values, _ := newExpander(s).envFile() // a file that cannot be read keeps the server from starting
	launch.EnvFileValues = map[string]string{}
	for name, value := range values {
		credentials := redact.Known{}
		credentials.AddCredentials(name, value)
		launch.EnvFileValues[name] = credentials.Replacer().Replace(redact.Replace(name, portable(value), placeholder))
	}
	return launch
}
