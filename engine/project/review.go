package project

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// DescribeForReview describes the launch as Launch.String does, but spells out each field that is not in approved, which is such a
// description. Only recognised secrets stay masked, so it is only for the terminal of the person who is asked.
func (s *Server) DescribeForReview(approved string) string {
	lines, was := strings.Split(s.Launch.String(), "\n"), strings.Split(approved, "\n")
	readable := strings.Split(s.readableLaunch().String(), "\n")
	if len(readable) != len(lines) { // the envFile has just changed
		return strings.Join(readable, "\n")
	}
	for i, line := range lines {
		if !slices.Contains(was, line) {
			lines[i] = readable[i]
		}
	}
	return strings.Join(lines, "\n")
}

// showReserved escapes the text for which maskTemplate would hash a whole template, and so hide it.
var showReserved = strings.NewReplacer("\x00", `\x00`, "\x01", `\x01`, "\x02", `\x02`, "${<", `${\<`)

func (s *Server) readableLaunch() clients.Launch {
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
