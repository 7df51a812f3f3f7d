package project

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
	"github.com/sentinel/sentinel/internal/hint"
)

// Given holds what a client made of the templates of a launch, by template.
//
// It is only a source of values. What starts is always an approved launch,
// in which a template that is not in Given is filled in from the environment.
type Given map[string]givenText

type givenText struct {
	text      string
	variables map[string]string // the parts of text that stand for variables, by name
}

var (
	errNotAsDeclared = hint.New("the client gave the proxy another launch than the project's config has",
		`restart the client, and look for an entry of that name in its user-level config`)
	errAmbiguous = hint.New("several configs give this name to launches that the proxy cannot tell apart",
		`run "sentinel wrap"`)
)

// entryOf is one declaration, with the server that it declares.
type entryOf struct {
	server *Server
	declaration
}

// wrappersOf returns the entries that start the proxy with this value of --server.
func (p *Project) wrappersOf(name string) []entryOf {
	var entries []entryOf
	for _, s := range p.Servers {
		for _, d := range s.declarations {
			if d.wrapper != nil && d.wrapper.Server == name {
				entries = append(entries, entryOf{s, d})
			}
		}
	}
	return entries
}

// Match finds the entry that has started this process as "sentinel proxy --server name -- command", and returns its
// server with what the client has filled in. The text around the variables must be as the entry has it. The server is
// nil if there is neither a wrapped entry nor a command to match.
func (p *Project) Match(name string, command []string) (*Server, Given, error) {
	entries := p.wrappersOf(name)
	if s := p.Server(name); len(entries) == 0 && s != nil && len(command) > 0 {
		for _, d := range s.declarations {
			entries = append(entries, entryOf{s, d})
		}
	}
	if len(entries) == 0 {
		return nil, nil, nil
	}
	var best []entryOf
	var given Given
	for _, e := range entries {
		if e.wrapper != nil && !e.source.Wrapped { // it may be the one that has set up this process
			return nil, nil, e.server.Problem
		}
		values, ok := e.match(command)
		switch {
		case ok && (best == nil || len(values) > len(given)):
			best, given = []entryOf{e}, values
		case ok && len(values) == len(given):
			best = append(best, e)
		}
	}
	if best == nil {
		return nil, nil, errNotAsDeclared
	}
	s := best[0].server
	if slices.ContainsFunc(best, func(e entryOf) bool { return e.server != s }) {
		return nil, nil, errAmbiguous
	}
	return s, given, nil
}

// foreignVariable matches, in a template, what Sentinel takes for text and a client may fill in all the same,
// such as Continue's ${{ secrets.NAME }}, or VS Code's ${input:id} in .mcp.json.
var foreignVariable = lazyregexp.New(`\$\$\{[^}]*\}+`)

// match reports whether the command line or URL of this process fits the entry, and returns all that fits.
func (e entryOf) match(command []string) (Given, bool) {
	given := Given{}
	own, merged := templatesByField(e.launch), templatesByField(e.server.Declared)
	take := func(field, text string) bool {
		variables, ok := vars.Match(own[field], text)
		if !ok && !e.client.NamesVariables { // Codex is known to fill in nothing
			variables, ok = vars.Match(foreignVariable.ReplaceAllString(own[field], "$${value}"), text)
		}
		if ok {
			given[merged[field]] = givenText{text, variables}
		}
		return ok
	}
	if len(command) > 0 && (e.launch.Command == "" || len(command) != 1+len(e.launch.Args)) {
		return nil, false
	}
	for i, word := range command {
		field, flag := "command", ""
		if i > 0 {
			field = "args/" + strconv.Itoa(i-1)
			flag = strings.TrimSuffix(e.launch.Args[i-1], own[field]) // the template of --token=VALUE is only VALUE
		}
		value, hasFlag := strings.CutPrefix(word, flag)
		if !hasFlag || !take(field, value) {
			return nil, false
		}
	}
	if e.wrapper == nil {
		return given, true
	}
	isRemote := e.wrapper.URLKey != ""
	if url, set := os.LookupEnv(clients.URLVariables[e.wrapper.URLKey]); set && !take("url", url) {
		return nil, false
	}
	for name, template := range e.launch.Env {
		variable := name
		if isRemote || clients.SteersProxy(name) {
			variable = clients.EnvPrefix + name
		}
		// VS Code adds to the inherited PATH only under that name.
		if value, set := os.LookupEnv(variable); set && !strings.HasPrefix(template, "${PATH}${pathDelimiter}") {
			take("env/"+name, value)
		}
	}
	if dir, err := os.Getwd(); err == nil && strings.HasPrefix(e.launch.Dir, "${"+vars.InputPrefix) {
		take("cwd", dir)
	}
	return given, true
}
