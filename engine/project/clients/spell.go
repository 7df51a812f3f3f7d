package clients

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// Spell is the inverse of declare: it returns an entry with the parts in which
// two launches differ written as the second has them.
func (c *Client) Spell(entry *tree.Value, was, is Launch) *tree.Value {
	text := func(template string) *tree.Value {
		if template == "" {
			return nil
		}
		return tree.NewString(c.Syntax.Spell(template))
	}
	old, new := c.parts(entry, was, text), c.parts(entry, is, text)
	for i, part := range new {
		if !part.Value.Equal(old[i].Value) {
			entry = entry.With(part.Name, part.Value)
		}
	}
	return entry
}

// Follows reports whether a client would act on a change to a launch. Sentinel
// reads every client's keys in every file, so reading an entry back cannot tell.
func (c *Client) Follows(was, is Launch) bool {
	isEditor := c.Syntax == vars.Editor || c.Syntax == vars.VSCode
	ok := (is.Dir == "" || was.Dir != "" || c.Syntax != vars.Claude) &&
		(is.EnvFile == "" || was.EnvFile != "" || c.Syntax == vars.VSCode || c == ClientOf(".cursor/mcp.json")) &&
		(is.HeadersHelper == "" || was.HeadersHelper != "" || c == ClientOf(".mcp.json"))
	is.MapTemplates(func(_, _, template string) string {
		for _, ref := range vars.References(template) {
			ok = ok && (isEditor || !vars.BuiltIn(ref.Name) || strings.Contains(was.String(), ref.String()))
		}
		return template
	})
	return ok
}

// TypeOf returns the "type" that a client's file needs for a launch, if any.
func TypeOf(file string, l Launch) *tree.Value {
	var local, remote string
	switch c := ClientOf(file); {
	case c.Syntax == vars.Opencode:
		local, remote = "local", "remote"
	case file == ".github/mcp.json":
		local, remote = "local", "http"
	case file == ".mcp.json" || c.Syntax == vars.VSCode:
		local, remote = "stdio", "http"
	case file == ".roo/mcp.json" || strings.HasPrefix(file, ".continue/"):
		remote = "streamable-http"
	}
	kind := cmp.Or(l.Transport, remote)
	if l.URL == "" {
		kind = local
	}
	if kind == "" {
		return nil
	}
	return tree.NewString(kind)
}

// parts returns the same keys for every launch, some without a value.
func (c *Client) parts(entry *tree.Value, l Launch, text func(string) *tree.Value) (parts []tree.Member) {
	add := func(name string, value *tree.Value) { parts = append(parts, tree.Member{Name: name, Value: value}) }
	table := func(templates map[string]string) *tree.Value {
		var members []tree.Member
		for _, name := range slices.Sorted(maps.Keys(templates)) {
			members = append(members, tree.Member{Name: name, Value: tree.NewString(c.Syntax.Spell(templates[name]))})
		}
		return tree.NewObject(members...)
	}
	var args []string
	for _, arg := range l.Args {
		args = append(args, c.Syntax.Spell(arg))
	}
	env, headers, envKey, headersKey, urlKey := maps.Clone(l.Env), maps.Clone(l.Headers), "env", "headers", "url"
	if c.Syntax == vars.Opencode {
		envKey = "environment"
		add("command", TextList(slices.Insert(args, 0, c.Syntax.Spell(l.Command))))
	} else {
		add("command", text(l.Command))
		add("args", TextList(args))
	}
	if c == Codex {
		headersKey = "http_headers"
		add("env_vars", TextList(slices.Sorted(maps.Keys(takeVariables(env, "${"+vars.OptionalPrefix)))))
		add("env_http_headers", unlessEmpty(table(takeVariables(headers, "${"+vars.OptionalPrefix))))
		add("bearer_token_env_var", text(takeVariables(headers, "Bearer ${")["Authorization"]))
	}
	variables := table(env)
	for _, name := range l.Unset {
		variables = variables.With(name, tree.Literal("null"))
	}
	for _, key := range []string{"serverUrl", "httpUrl"} {
		if entry.Get(key) != nil {
			urlKey = key
		}
	}
	add("cwd", text(l.Dir))
	add(envKey, unlessEmpty(variables))
	add("envFile", text(l.EnvFile))
	add(urlKey, text(l.URL))
	add("type", text(l.Transport))
	add(headersKey, unlessEmpty(table(headers)))
	add("headersHelper", text(l.HeadersHelper))
	return parts
}

// takeVariables moves the templates that are one reference with this opening
// to a map of their own, as the names of their variables.
func takeVariables(templates map[string]string, opening string) (names map[string]string) {
	for key, template := range templates {
		rest, opens := strings.CutPrefix(template, opening)
		if name := strings.TrimSuffix(rest, "}"); opens && vars.Name.MatchString(name) {
			put(&names, key, name)
			delete(templates, key)
		}
	}
	return names
}

// TextList is absent if texts is nil.
func TextList(texts []string) *tree.Value {
	if texts == nil {
		return nil
	}
	items := make([]*tree.Value, len(texts))
	for i, text := range texts {
		items[i] = tree.NewString(text)
	}
	return tree.NewArray(items...)
}

func unlessEmpty(object *tree.Value) *tree.Value {
	if len(object.Members()) == 0 {
		return nil
	}
	return object
}
