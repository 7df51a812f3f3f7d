package monitor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
)

// optOuts are the hosts, registry names and namespaces that are not to be probed.
type optOuts struct{ hosts, names []string }

var (
	// hostLine captures a domain or an IPv6 address, without a leading "*." or a port.
	hostLine = lazyregexp.New(`^(?:\*\.)?([a-z\d_-]+(?:\.[a-z\d_-]+)*|[a-f\d]*:[a-f\d]*:[a-f\d:]*)\.?(?::\d+)?$`)
	// nameLine matches namespace/name and namespace/*.
	nameLine = lazyregexp.New(`^[a-z\d.-]+/(?:[\w.-]+|\*)$`)
)

// readOptOuts reads a file of opt-outs. A line that it does not understand is
// an error, since whoever the line is about would otherwise be probed.
func readOptOuts(path string) (*optOuts, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	o := new(optOuts)
	for i, line := range strings.Split(strings.ToLower(string(text)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if strings.Contains(line, "://") && hostOf(line) != "" {
			line = hostOf(line)
		}
		switch m := hostLine.FindStringSubmatch(line); {
		case m != nil:
			o.hosts = append(o.hosts, m[1])
		case nameLine.MatchString(line):
			o.names = append(o.names, line)
		default:
			return nil, fmt.Errorf("%s: line %d: expected one host, URL, registry name or namespace/*", path, i+1)
		}
	}
	return o, nil
}

// hasHost reports whether the host, or a domain above it, has opted out.
func (o *optOuts) hasHost(host string) bool {
	return slices.ContainsFunc(o.hosts, func(domain string) bool { return inDomain(host, domain) })
}

// hasSubject reports whether a remote has opted out by its host, its name or its namespace.
func (o *optOuts) hasSubject(s Subject) bool {
	name := strings.ToLower(s.Name)
	namespace, _, _ := strings.Cut(name, "/")
	return o.hasHost(hostOf(s.URL)) || slices.Contains(o.names, name) || slices.Contains(o.names, namespace+"/*")
}
