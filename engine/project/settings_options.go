package project

import (
	"cmp"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Options are what sentinel.yaml says about one server, wherever its launch is declared.
type Options struct {
	Resources bool // also lock concrete resources
	Timeout   time.Duration
	Varying   Varying
	Exposure  Exposure
	// SkipWithout names a variable without which the server may be skipped.
	SkipWithout string

	oauth              *clients.OAuth // nil if there is none
	disabledInSettings bool
	line               int
}

// OptionsLine returns the line of sentinel.yaml that gives the options, or zero if it gives none.
func (o Options) OptionsLine() int { return o.line }

// optionKeys are the keys of a server in sentinel.yaml other than the [LaunchKeys].
var optionKeys = []string{
	"resources", "timeout", "varying", "oauth", "skip_without",
	"prefix", "include_tools", "exclude_tools", "allow_tainted", "drop_logs",
}

func readOptions(entry document.Node) Options {
	return Options{
		SkipWithout:        entry.Get("skip_without").Text(),
		oauth:              readOAuth(entry.Get("oauth")),
		disabledInSettings: entry.Get("disabled").Bool(false),
		Resources:          entry.Get("resources").Bool(false),
		Timeout:            entry.Get("timeout").Duration(),
		Exposure:           readExposure(entry),
		Varying:            readVarying(entry.Get("varying")),
		line:               entry.Line(),
	}
}

// applyOptions gives each server its options from sentinel.yaml.
func (p *Project) applyOptions() {
	for _, s := range p.Servers {
		s.Options = p.Settings.options[s.Name]
		// The same server under another launch is NAME@FILE, and must not serve what NAME may not.
		if name, _, qualified := strings.Cut(s.Name, "@"); qualified && !s.Exposure.HasFilter() {
			filter := p.Settings.options[name].Exposure
			s.Exposure.Include = filter.Include
			s.Exposure.Exclude = filter.Exclude
		}
		s.Timeout = cmp.Or(s.Timeout, p.Settings.timeout)
	}
}

// Unmatched is an entry of sentinel.yaml that gives options to a server which no config declares.
type Unmatched struct {
	Name      string
	Line      int
	HasFilter bool // it has include_tools or exclude_tools
}

// Unmatched returns the entries of sentinel.yaml that apply to nothing. They
// are no error, since the server may be in a user-level file.
func (p *Project) Unmatched() []Unmatched {
	var unmatched []Unmatched
	for _, entry := range p.Settings.optionsOnly {
		if p.Server(entry.Name) == nil {
			unmatched = append(unmatched, entry)
		}
	}
	return unmatched
}
