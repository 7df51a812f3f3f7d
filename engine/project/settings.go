package project

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/trust"
	"github.com/sentinel/sentinel/engine/policy"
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

	timeout     time.Duration // zero if not set
	options     map[string]Options
	optionsOnly []Unmatched
	failOnLine  int
	wrapped     []edit
}

var (
	launchKeys = []string{"command", "args", "cwd", "env", "envFile", "url", "type", "headers", "headersHelper", "surface", "disabled"}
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
	if !exists(path) && p.drafts.of(path) == nil {
		return nil
	}
	doc, err := p.readDocument(path, SettingsFile, nil)
	if err != nil {
		return err
	}
	return p.takeSettings(doc)
}

// takeSettings refuses what it does not understand, which a client's file may
// hold. An entry with only options applies them to the server of that name in another file.
func (p *Project) takeSettings(doc *document) (err error) {
	p.Settings.options = map[string]Options{}
	top := doc.root()
	top.only("servers", wrappedKey, "fail_on", "timeout", "waivers", "catalogue_strict", "on_safe_drift", "config", "tools", "quarantine_threshold")
	p.Settings.readProxy(top)
	p.Settings.Waivers = readWaivers(top.get("waivers"))
	p.Settings.timeout = top.get("timeout").duration()
	if failOn := top.get("fail_on"); failOn.set() {
		p.Settings.failOnLine = failOn.line()
		if p.Settings.FailOn, err = rules.ParseThreshold(failOn.text()); err != nil {
			failOn.failf("fail_on: %v", err)
		}
	}
	for name, entry := range top.get("servers").members() {
		entry.only(slices.Concat(launchKeys, optionKeys)...)
		if kind := entry.get("type"); !slices.Contains([]string{"", "stdio", "http", "sse"}, kind.text()) {
			kind.failf(`"type" must be stdio, http or sse`)
		}
		p.Settings.options[name] = Options{
			SkipWithout: entry.get("skip_without").text(),
			line:        entry.line(),
			oauth:       readOAuth(entry.get("oauth")),
			disabled:    entry.get("disabled").flag(false),
			Resources:   entry.get("resources").flag(false),
			Timeout:     entry.get("timeout").duration(),
			Exposure:    readExposure(entry),
			Varying:     readVarying(entry.get("varying")),
		}
		has := func(key string) bool { return entry.get(key).set() }
		for _, key := range launchKeys {
			if needs := launchNeeds[key]; needs != nil && has(key) && !slices.ContainsFunc(needs, has) {
				entry.get(key).failf("server %q has %q but no %s", name, key, strings.Join(needs, " or "))
			}
		}
		if slices.ContainsFunc(launchKeys, has) {
			p.add(own, Source{File: SettingsFile}, named{name, entry})
		} else {
			p.Settings.optionsOnly = append(p.Settings.optionsOnly, Unmatched{name, entry.line()})
		}
	}
	p.readWrapped(top.get(wrappedKey))
	return doc.err
}

// applyOptions gives each server what sentinel.yaml says of it.
func (p *Project) applyOptions() {
	for _, s := range p.Servers {
		s.Options = p.Settings.options[s.Name]
		s.Timeout = cmp.Or(s.Timeout, p.Settings.timeout)
	}
}

// Unmatched is an entry of sentinel.yaml that gives options to a server which
// no config declares.
type Unmatched struct {
	Name string
	Line int
}

// Unmatched returns the entries of sentinel.yaml that apply to nothing. They
// are no error, since the server may be in a user-level file.
func (p *Project) Unmatched() []Unmatched {
	return slices.DeleteFunc(slices.Clone(p.Settings.optionsOnly), func(u Unmatched) bool { return p.Server(u.Name) != nil })
}

func (s *Settings) readProxy(top node) {
	s.Lenient = !top.get("catalogue_strict").flag(true)
	s.Policy = readPolicy(top)
	if threshold := top.get("quarantine_threshold"); threshold.set() {
		var err error
		if s.QuarantineThreshold, err = strconv.Atoi(threshold.typed().String()); err != nil || s.QuarantineThreshold < 1 || s.QuarantineThreshold > trust.Full {
			threshold.failf(`"quarantine_threshold" must be a whole number from 1 to %d`, trust.Full)
		}
	}
	mode := top.get("on_safe_drift")
	if s.ServeApproved = mode.text() == "serve_approved"; !s.ServeApproved && mode.set() && mode.text() != "withhold" {
		mode.failf(`"on_safe_drift" must be withhold or serve_approved`)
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

	oauth    *OAuth
	disabled bool
	line     int
}
