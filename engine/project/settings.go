package project

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/rules"
)

// Settings are the parts of sentinel.yaml that concern the whole project.
type Settings struct {
	FailOn  rules.Severity // zero if not set
	Waivers []Waiver

	// These concern the proxy.
	Lenient             bool           // a SECURITY finding does not refuse a whole server
	ServeApproved       bool           // an item whose drift is SAFE is served as it was approved
	QuarantineThreshold int            // zero if not set
	Policy              *policy.Policy // nil without "tools"
	Record              Recording
	Retention           Retention

	timeout     time.Duration // zero if not set
	options     map[string]Options
	optionsOnly []Unmatched
	lines       map[tree.Pointer]int // of the top-level keys
	source      *tree.Value          // nil without a file
	Wrapped     []Edit
}

var (
	// LaunchKeys are those of a server in sentinel.yaml that say how it is started.
	LaunchKeys = []string{"command", "args", "cwd", "env", "envFile", "url", "type", "headers", "headersHelper", "surface", "disabled"}
	optionKeys = []string{"resources", "timeout", "varying", "oauth", "skip_without", "prefix", "include_tools", "exclude_tools", "allow_tainted", "drop_logs"}

	// launchNeeds gives the keys that mean nothing without one of some others.
	launchNeeds = map[string][]string{
		"args":          {"command"},
		"cwd":           {"command", "headersHelper"},
		"env":           {"command", "headersHelper"},
		"envFile":       {"command", "headersHelper"},
		"type":          {"command", "url"},
		"headers":       {"url"},
		"headersHelper": {"url"},
		"disabled":      {"command", "url", "surface"},
	}
)

// readSettings reads sentinel.yaml, if there is one.
func (p *Project) readSettings() error {
	path := filepath.Join(p.Root, SettingsFile)
	if !textfile.Exists(path) && p.drafts.Of(path) == nil {
		return nil
	}
	top, err := p.ReadDocument(path, SettingsFile, nil)
	if err != nil {
		return err
	}
	return p.takeSettings(top)
}

// takeSettings refuses what it does not understand, which a client's file may
// hold. An entry with only options applies them to the server of that name in another file.
func (p *Project) takeSettings(top document.Node) (err error) {
	p.Settings.options = map[string]Options{}
	top.Only("servers", WrappedKey, "fail_on", "timeout", "waivers", "catalogue_strict", "on_safe_drift",
		"config", "tools", "quarantine_threshold", "record", "retention")
	p.Settings.readProxy(top)
	p.Settings.Waivers = readWaivers(top.Get("waivers"))
	p.Settings.timeout = top.Get("timeout").Duration()
	if failOn := top.Get("fail_on"); failOn.IsSet() {
		if p.Settings.FailOn, err = rules.ParseThreshold(failOn.Text()); err != nil {
			failOn.Failf("fail_on: %v", err)
		}
	}
	for name, entry := range top.Get("servers").Members() {
		entry.Only(slices.Concat(LaunchKeys, optionKeys)...)
		if kind := entry.Get("type"); !slices.Contains([]string{"", "stdio", "http", "sse"}, kind.Text()) {
			kind.Failf(`"type" must be stdio, http or sse`)
		}
		p.Settings.options[name] = Options{
			SkipWithout: entry.Get("skip_without").Text(),
			line:        entry.Line(),
			oauth:       readOAuth(entry.Get("oauth")),
			disabled:    entry.Get("disabled").Bool(false),
			Resources:   entry.Get("resources").Bool(false),
			Timeout:     entry.Get("timeout").Duration(),
			Exposure:    readExposure(entry),
			Varying:     readVarying(entry.Get("varying")),
		}
		has := func(key string) bool { return entry.Get(key).IsSet() }
		for _, key := range LaunchKeys {
			if needs := launchNeeds[key]; needs != nil && has(key) && !slices.ContainsFunc(needs, has) {
				entry.Get(key).Failf("server %q has %q but no %s", name, key, strings.Join(needs, " or "))
			}
		}
		if slices.ContainsFunc(LaunchKeys, has) {
			p.add(clients.Sentinel, Source{File: SettingsFile}, clients.Entry{Name: name, Node: entry})
		} else {
			p.Settings.optionsOnly = append(p.Settings.optionsOnly, Unmatched{name, entry.Line(), readExposure(entry).HasFilter()})
		}
	}
	p.readWrapped(top.Get(WrappedKey))
	p.Settings.source = sourceOfSettings(top)
	p.Settings.lines = map[tree.Pointer]int{}
	for _, setting := range top.Members() {
		p.Settings.lines[setting.At] = setting.Line()
	}
	return top.Err()
}

// applyOptions gives each server what sentinel.yaml says of it.
func (p *Project) applyOptions() {
	for _, s := range p.Servers {
		s.Options = p.Settings.options[s.Name]
		// The same server under another launch is NAME@FILE, and must not serve what NAME may not.
		if name, _, qualified := strings.Cut(s.Name, "@"); qualified && !s.Exposure.HasFilter() {
			filters := p.Settings.options[name].Exposure
			s.Exposure.Include, s.Exposure.Exclude = filters.Include, filters.Exclude
		}
		s.Timeout = cmp.Or(s.Timeout, p.Settings.timeout)
	}
}

// Unmatched is an entry of sentinel.yaml that gives options to a server which
// no config declares.
type Unmatched struct {
	Name      string
	Line      int
	HasFilter bool // it has include_tools or exclude_tools
}

// Unmatched returns the entries of sentinel.yaml that apply to nothing. They
// are no error, since the server may be in a user-level file.
func (p *Project) Unmatched() []Unmatched {
	return slices.DeleteFunc(slices.Clone(p.Settings.optionsOnly), func(u Unmatched) bool { return p.Server(u.Name) != nil })
}

func (s *Settings) readProxy(top document.Node) {
	s.Lenient = !top.Get("catalogue_strict").Bool(true)
	s.Policy = PolicyIn(top)
	s.Record = readRecording(top.Get("record"))
	s.Retention = readRetention(top.Get("retention"))
	if threshold := top.Get("quarantine_threshold"); threshold.IsSet() {
		var err error
		if s.QuarantineThreshold, err = strconv.Atoi(threshold.Typed().String()); err != nil || s.QuarantineThreshold < 1 || s.QuarantineThreshold > trust.Full {
			threshold.Failf(`"quarantine_threshold" must be a whole number from 1 to %d`, trust.Full)
		}
	}
	mode := top.Get("on_safe_drift")
	if s.ServeApproved = mode.Text() == "serve_approved"; !s.ServeApproved && mode.IsSet() && mode.Text() != "withhold" {
		mode.Failf(`"on_safe_drift" must be withhold or serve_approved`)
	}
}

// Options are what sentinel.yaml says about one server, wherever it is declared.
type Options struct {
	Resources bool // also lock concrete resources
	Timeout   time.Duration
	Varying   Varying
	Exposure  Exposure
	// SkipWithout names a variable without which the server may be skipped.
	SkipWithout string

	oauth    *clients.OAuth
	disabled bool
	line     int
}

// OptionsLine returns the line of sentinel.yaml that gives the options, or zero if it gives none.
func (o Options) OptionsLine() int { return o.line }
