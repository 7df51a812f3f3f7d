package project

import (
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
// A new setting that can let more pass must also be compared in [Project.LooserThan].
type Settings struct {
	FailOn  rules.Severity // zero if not set
	Waivers []Waiver
	Wrapped []Edit // what "sentinel unwrap" undoes

	// These concern the proxy.
	Lenient             bool           // a SECURITY finding does not refuse a whole server
	ServeApproved       bool           // an item whose drift is SAFE is served as it was approved
	QuarantineThreshold int            // zero if not set
	Policy              *policy.Policy // as it is written; nil without "tools"
	NoDefaultPolicy     bool           // see [Settings.PolicyFor]
	InheritedFrom       string         // the file above the project that has its Policy, relative to the root
	Record              Recording
	Retention           Retention

	timeout      time.Duration      // zero if not set
	options      map[string]Options // by the name of the server
	optionsOnly  []Unmatched        // the entries under "servers" that have no launch
	allowTainted map[string][]policy.Channel
	files        map[string]string    // that the inherited top-level keys come from
	lines        map[tree.Pointer]int // of the top-level keys
	source       *tree.Value          // what Text returns; nil without a file
}

var (
	settingsKeys = []string{
		"servers", WrappedKey, "fail_on", "timeout", "waivers", "catalogue_strict", "on_safe_drift",
		"config", "tools", defaultKey, channelsKey, "quarantine_threshold", "record", "retention",
	}

	// LaunchKeys are the keys of a server in sentinel.yaml that say how it is started.
	LaunchKeys = []string{
		"command", "args", "cwd", "env", "envFile", "url", "type", "headers", "headersHelper", "surface", "disabled",
	}

	// launchKeyNeeds gives the keys that mean nothing without one of some others.
	launchKeyNeeds = map[string][]string{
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

// readSettingsFile reads sentinel.yaml, if there is one.
func (p *Project) readSettingsFile() error {
	path := filepath.Join(p.Root, SettingsFile)
	if !textfile.Exists(path) && p.drafts.Of(path) == nil {
		return nil
	}
	root, err := p.ReadDocument(path, SettingsFile, nil)
	if err != nil {
		return err
	}
	return p.readSettings(root)
}

// readSettings reads the settings and the servers of a sentinel.yaml.
// An unknown key is an error here, unlike in a client's file.
func (p *Project) readSettings(root document.Node, moreKeys ...string) error {
	root.Only(slices.Concat(settingsKeys, moreKeys)...)
	s := &p.Settings
	s.Lenient = !root.Get("catalogue_strict").Bool(true)
	s.Policy = PolicyIn(root)
	s.NoDefaultPolicy = !root.Get(defaultKey).Bool(true)
	s.InheritedFrom = root.Get(inheritedKey).Text()
	s.allowTainted = readAllowTainted(root)
	s.Record = readRecording(root.Get("record"))
	s.Retention = readRetention(root.Get("retention"))
	s.QuarantineThreshold = readQuarantineThreshold(root.Get("quarantine_threshold"))
	s.ServeApproved = readOnSafeDrift(root.Get("on_safe_drift"))
	s.Waivers = readWaivers(root.Get("waivers"))
	s.timeout = root.Get("timeout").Duration()
	s.FailOn = readFailOn(root.Get("fail_on"))
	s.options = map[string]Options{}
	for name, entry := range root.Get("servers").Members() {
		p.readServerSettings(name, entry)
	}
	p.readWrapped(root.Get(WrappedKey))
	s.source = withoutLaunches(root)
	s.lines = map[tree.Pointer]int{}
	for _, setting := range root.Members() {
		s.lines[setting.At] = setting.Line()
	}
	return root.Err()
}

// readServerSettings reads one entry under "servers". An entry without a
// launch gives its options to the server of that name in another file.
func (p *Project) readServerSettings(name string, entry document.Node) {
	entry.Only(slices.Concat(LaunchKeys, optionKeys)...)
	if kind := entry.Get("type"); !slices.Contains([]string{"", "stdio", "http", "sse"}, kind.Text()) {
		kind.Failf(`"type" must be stdio, http or sse`)
	}
	options := readOptions(entry)
	p.Settings.options[name] = options

	has := func(key string) bool { return entry.Get(key).IsSet() }
	for _, key := range LaunchKeys {
		if needs := launchKeyNeeds[key]; needs != nil && has(key) && !slices.ContainsFunc(needs, has) {
			entry.Get(key).Failf("server %q has %q but no %s", name, key, strings.Join(needs, " or "))
		}
	}
	if slices.ContainsFunc(LaunchKeys, has) {
		p.addEntry(clients.Sentinel, Source{File: SettingsFile}, clients.Entry{Name: name, Node: entry})
		return
	}
	optionsOnly := Unmatched{Name: name, Line: entry.Line(), HasFilter: options.Exposure.HasFilter()}
	p.Settings.optionsOnly = append(p.Settings.optionsOnly, optionsOnly)
}

func readFailOn(n document.Node) rules.Severity {
	if !n.IsSet() {
		return 0
	}
	severity, err := rules.ParseThreshold(n.Text())
	if err != nil {
		n.Failf("fail_on: %v", err)
	}
	return severity
}

func readQuarantineThreshold(n document.Node) int {
	if !n.IsSet() {
		return 0
	}
	threshold, err := strconv.Atoi(n.Typed().String())
	if err != nil || threshold < 1 || threshold > trust.Full {
		n.Failf(`"quarantine_threshold" must be a whole number from 1 to %d`, trust.Full)
	}
	return threshold
}

func readOnSafeDrift(n document.Node) (serveApproved bool) {
	mode := n.Text()
	if n.IsSet() && mode != "withhold" && mode != "serve_approved" {
		n.Failf(`"on_safe_drift" must be withhold or serve_approved`)
	}
	return mode == "serve_approved"
}
