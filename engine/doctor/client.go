package doctor

import (
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// Client is a client that the project configures.
type Client struct {
	Name    string   `json:"name"`
	Hooks   *Hooks   `json:"hooks"` // nil if Sentinel has none for the client
	Servers []Server `json:"servers"`
}

// Hooks is the state of a client's hooks.
type Hooks struct {
	State clients.HookState `json:"state"`
	Heard time.Time         `json:"heard,omitzero"`
}

// noClient stands for whoever starts the servers that only sentinel.yaml declares.
const noClient = "No client in the project"

func (e *examination) checkClients() {
	if e.project == nil {
		e.listInstalledHooks()
		return
	}
	var names []string
	routesOf := map[string][]project.Route{}
	for _, route := range e.project.Routes() {
		name := noClient
		if route.Source.File != "" {
			name = clients.ForFile(route.Source.File).Name
		}
		if routesOf[name] == nil {
			names = append(names, name)
		}
		routesOf[name] = append(routesOf[name], route)
	}
	slices.Sort(names)
	for _, name := range names {
		e.Clients = append(e.Clients, e.checkClient(name, routesOf[name]))
	}
	if routesOf[noClient] != nil {
		e.notChecked("who reaches the servers that no client's config starts")
	}
}

// listInstalledHooks lists what can be known of the clients without the project.
func (e *examination) listInstalledHooks() {
	for _, h := range clients.AllHooks {
		if state, _ := h.State(e.Project); state != clients.HooksAbsent { // the file may be the one that is broken
			e.Clients = append(e.Clients, Client{Name: h.Name, Hooks: e.checkHooks(h, true)})
		}
	}
}

func (e *examination) checkClient(name string, routes []project.Route) Client {
	c := Client{Name: name}
	h := clients.HooksByConfig(routes[0].Source.File)
	var id string
	if h != nil {
		id = h.ID
	}
	e.checkBypasses(routes)
	e.checkConversations(name, routes)
	for _, route := range routes {
		c.Servers = append(c.Servers, e.checkServer(id, route))
	}
	if h != nil {
		c.Hooks = e.checkHooks(h, slices.Contains(e.project.HookClients(), h))
	} else if name != noClient && slices.ContainsFunc(routes, project.Route.IsProxied) {
		e.notChecked("resumed conversations of %s, for which there are no hooks", name)
	}
	return c
}

// checkBypasses adds a problem for each file that starts servers itself.
func (e *examination) checkBypasses(routes []project.Route) {
	for _, route := range routes {
		var names []string
		for _, other := range routes {
			if other.Source.File == route.Source.File && !other.IsProxied() {
				names = append(names, other.Server.Name)
			}
		}
		remedy := runWrap
		if route.Source.External {
			remedy = "move each into a config of the project, and " + runWrap
		}
		if names != nil {
			e.problem(remedy, "%s starts %s without the proxy", route.Source.File, strings.Join(names, ", "))
		}
	}
}

// checkConversations adds a problem if the proxies of one client do not share their taint.
func (e *examination) checkConversations(client string, routes []project.Route) {
	conversations := map[string]bool{}
	for _, route := range routes {
		if route.IsProxied() {
			conversations[route.Conversation] = true
		}
	}
	if len(conversations) > 1 {
		e.problem("give all of its entries the same --conversation, or none",
			"the proxies of %s are in different conversations, so one does not see the taint from another", client)
	}
}

// checkHooks takes needed to mean that the client starts the proxy.
func (e *examination) checkHooks(h *clients.Hooks, needed bool) *Hooks {
	state, err := h.State(e.Project)
	heard, wasHeard := hook.LastHeard(e.state, e.Project, h.ID)
	latest := slices.IndexFunc(e.reports, func(r health.Report) bool { return r.Client == h.ID })
	offIn := h.SwitchedOffIn(e.Project)
	switch {
	case !needed && latest < 0: // a client that has used the proxy needs hooks, whatever the files suggest
	case err != nil:
		e.problem("correct that file", "the hooks of %s cannot be read: %v", h.Name, err)
	case state == clients.HooksAbsent && !needed:
		if e.project.StartsProxy(h) {
			e.problem(`run "sentinel wrap --hook"`, "%s has used the proxy without hooks", h.Name)
		}
	case state == clients.HooksAbsent:
		e.problem(runWrap, "%s has no hooks, so a resumed conversation loses its taint", h.Name)
	case state == clients.HooksOutdated:
		e.problem(runWrap, "the hooks of %s are incomplete, or those of another release", h.Name)
	case offIn != "":
		e.problem("switch them on there", "%s switches the hooks of %s off", offIn, h.Name)
	case latest >= 0 && e.reports[latest].Unheard && heard.Before(e.reports[latest].Time):
		e.problem(h.Advice, "%s last called a tool without running the hooks", h.Name)
	case !wasHeard:
		e.notChecked("whether %s runs the hooks: %s", h.Name, h.Advice)
	}
	return &Hooks{State: state, Heard: heard}
}
