package clients

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// WriteLaunch is the inverse of [Client.ReadLaunch]. Given an entry that declares the launch old, it returns
// one that declares new. Only the keys in which the two differ are written, so the rest keep their spelling.
func (c *Client) WriteLaunch(entry *tree.Value, old, new Launch) *tree.Value {
	urlKey := "url"
	for _, key := range []string{"serverUrl", "httpUrl"} {
		if entry.Get(key) != nil {
			urlKey = key
		}
	}
	oldMembers := c.members(old, urlKey)
	for i, m := range c.members(new, urlKey) {
		if !m.Value.Equal(oldMembers[i].Value) {
			entry = entry.With(m.Name, m.Value)
		}
	}
	return entry
}

// Honors reports whether the client would act on what the launch new adds to old.
// Reading the entry back cannot tell, because Sentinel reads every client's keys in every file.
func (c *Client) Honors(old, new Launch) bool {
	switch {
	case old.Dir == "" && new.Dir != "" && c.ignoresCwd,
		old.EnvFile == "" && new.EnvFile != "" && !c.readsEnvFile,
		old.HeadersHelper == "" && new.HeadersHelper != "" && !c.readsHeadersHelper:
		return false
	case c.Syntax.HasBuiltIns():
		return true
	}
	for _, ref := range new.References() {
		if vars.IsBuiltIn(ref.Name) && !strings.Contains(old.String(), ref.String()) {
			return false
		}
	}
	return true
}

// TypeFor returns the "type" that the client needs in the entry of a launch, or nil if it needs none.
func (c *Client) TypeFor(l Launch) *tree.Value {
	kind := c.localType
	if l.URL != "" {
		kind = cmp.Or(l.Transport, c.remoteType)
	}
	if kind == "" {
		return nil
	}
	return tree.NewString(kind)
}

// members returns a launch as the members of an entry. Every launch
// gives the same keys in the same order, with nil for what is not set.
func (c *Client) members(l Launch, urlKey string) []tree.Member {
	var members []tree.Member
	add := func(key string, value *tree.Value) { members = append(members, tree.Member{Name: key, Value: value}) }

	var args []string
	for _, arg := range l.Args {
		args = append(args, c.Syntax.FromTemplate(arg))
	}
	if c.commandIsList {
		add("command", TextList(slices.Insert(args, 0, c.Syntax.FromTemplate(l.Command))))
	} else {
		add("command", c.text(l.Command))
		add("args", TextList(args))
	}

	env, headers := maps.Clone(l.Env), maps.Clone(l.Headers)
	if c.NamesVariables {
		envVariables := takeVariables(env, "${"+vars.OptionalPrefix)
		headerVariables := takeVariables(headers, "${"+vars.OptionalPrefix)
		bearerVariables := takeVariables(headers, "Bearer ${")
		add("env_vars", TextList(slices.Sorted(maps.Keys(envVariables))))
		add("env_http_headers", nilIfEmpty(c.object(headerVariables)))
		add("bearer_token_env_var", c.text(bearerVariables["Authorization"]))
	}
	envObject := c.object(env)
	for _, name := range l.Unset {
		envObject = envObject.With(name, tree.Literal("null"))
	}
	add("cwd", c.text(l.Dir))
	add(cmp.Or(c.envKey, "env"), nilIfEmpty(envObject))
	add("envFile", c.text(l.EnvFile))
	add(urlKey, c.text(l.URL))
	add("type", c.text(l.Transport))
	add(cmp.Or(c.headersKey, "headers"), nilIfEmpty(c.object(headers)))
	add("headersHelper", c.text(l.HeadersHelper))
	return members
}

// text returns a template in the client's syntax, or nil if it is empty.
func (c *Client) text(template string) *tree.Value {
	if template == "" {
		return nil
	}
	return tree.NewString(c.Syntax.FromTemplate(template))
}

// object returns a map of templates in the client's syntax.
func (c *Client) object(templates map[string]string) *tree.Value {
	var members []tree.Member
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		text := c.Syntax.FromTemplate(templates[name])
		members = append(members, tree.Member{Name: name, Value: tree.NewString(text)})
	}
	return tree.NewObject(members...)
}

// takeVariables deletes the templates of the form opening + NAME + "}", and returns each NAME under the template's key.
func takeVariables(templates map[string]string, opening string) map[string]string {
	names := map[string]string{}
	for key, template := range templates {
		rest, opens := strings.CutPrefix(template, opening)
		if name := strings.TrimSuffix(rest, "}"); opens && vars.IsName(name) {
			names[key] = name
			delete(templates, key)
		}
	}
	return names
}

// TextList returns an array of strings, or nil if texts is nil.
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

func nilIfEmpty(object *tree.Value) *tree.Value {
	if len(object.Members()) == 0 {
		return nil
	}
	return object
}
