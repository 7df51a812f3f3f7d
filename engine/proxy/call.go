package proxy

import (
	"cmp"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

func (s *session) callTool(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.use(r, surface.Tools, func(e *entry) (wire.Object, *wire.Error) { return s.call(r, e, s.redeem(r, e)) })
}

// call relays a tool call that the policy allows, or that a person does in its place.
func (s *session) call(r *mcpserver.Request, e *entry, given consent) (wire.Object, *wire.Error) {
	if given.call != (digest{}) && !given.covers(r, e) {
		given = consent{}
	}
	x := s.decideCall(r, e, given)
	if given.answer == declined && x.refusal == nil && len(x.decision) == 0 { // the taint was reset meanwhile
		x.refusal = &refusal{"declined", "a person did not approve this call", "do this themselves"}
	}
	if x.refusal == nil && x.decision.Outcome() == policy.Ask && !s.opts.Monitor && (given.answer == "" || given.answer == approved) {
		var form wire.Object
		if form, given.answer = s.form(r, x); form.Present() {
			return s.seekConsent(r, x, given, form)
		}
	}
	if refused := s.enforce(x, given.answer); refused != nil {
		return refused.answer(r)
	}
	return s.relay(r, x, e.addressed(r.Params))
}

func (s *session) getPrompt(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.use(r, surface.Prompts, func(e *entry) (wire.Object, *wire.Error) {
		x, refused := s.admit(r, e, policy.Prompts, r.Params.Object("arguments").Len() > 0)
		if refused != nil {
			return refused.answer(r)
		}
		return s.relay(r, x, e.addressed(r.Params))
	})
}

// use serves a request for a tool or a prompt, if the lock approves that.
func (s *session) use(r *mcpserver.Request, kind surface.Kind, serve func(*entry) (wire.Object, *wire.Error)) (wire.Object, *wire.Error) {
	name := r.Params.Get("name")
	if name.Kind() != '"' {
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: the request names no %s", kind.Noun())
	}
	e, refused := s.route(r, named(key{kind, wire.Unquote(name)}))
	if e == nil || refused != nil {
		return s.refuse(r, e, cmp.Or(refused, unknownIn(s.guard.View(), kind))).answer(r)
	}
	if err := e.checkArguments(r); err != nil {
		why := &refusal{rule: "ambiguous-request", cause: "a server could read the request in another way"}
		if s.settingsFor(e).recordFull { // the message quotes keys, which can be data
			why.cause = err.Message
		}
		_ = s.refuse(r, e, why) // the protocol has an error for this
		return wire.Object{}, err
	}
	return serve(e)
}

// addressed gives an object that names the entry the name that its server knows.
func (e *entry) addressed(o wire.Object) wire.Object {
	if e.ownName == nil {
		return o
	}
	return o.With("name", e.ownName)
}

// checkArguments refuses arguments that a server could read otherwise than they are checked.
func (e *entry) checkArguments(r *mcpserver.Request) *wire.Error {
	arguments := r.Params.Object("arguments")
	if r.Params.Has("arguments") && !arguments.IsObject() {
		return wire.Errorf(wire.InvalidParams, "sentinel: arguments must be an object")
	}
	if arguments.Len() > 1 {
		declared := e.item.Definition.Get("inputSchema").Get("properties")
		met := make(map[string]string, arguments.Len())
		for name := range arguments.All() {
			folded := tree.FoldName(name)
			if other, twice := met[folded]; twice && (declared.Get(name) == nil || declared.Get(other) == nil) {
				return wire.Errorf(wire.InvalidParams, "sentinel: the arguments %q and %q differ only by case", other, name)
			}
			met[folded] = name
		}
	}
	if err := checkSpelling(e.item.Definition.Get("inputSchema"), arguments); err != nil {
		return wire.Errorf(wire.InvalidParams, "sentinel: %v", err)
	}
	if r.Header == nil {
		return nil
	}
	return e.mirror.Check(r.Header, r.Params, r.Modern)
}

func (s *session) complete(r *mcpserver.Request) (wire.Object, *wire.Error) {
	ref := r.Params.Object("ref")
	if err := ref.CheckLookalikes("type", "name", "uri"); err != nil {
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: %v", err)
	}
	var e *entry
	var refused *refusal
	kind := surface.Prompts
	switch ref.Text("type") {
	case "ref/prompt":
		e, refused = s.route(r, named(key{kind, ref.Text("name")}))
	case "ref/resource":
		kind = surface.Resources
		if e, refused = s.route(r, named(key{surface.ResourceTemplates, ref.Text("uri")})); e == nil {
			e, refused = s.routeURI(r, ref.Text("uri"))
		}
	default:
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: ref must be a ref/prompt or a ref/resource")
	}
	switch {
	case e == nil || refused != nil:
		return s.refuse(r, e, cmp.Or(refused, unknown(kind))).answer(r)
	case !e.standing.declares.Has("completions") && e.standing.link.Surface.ProtocolVersion != "2024-11-05":
		// The proxy declared the capability for another server.
		return completed(r, wire.ObjectOf([]byte(`{"completion":{"values":[]}}`))), nil
	}
	x, refused := s.admit(r, e, policy.Completions, true)
	if refused != nil {
		return refused.answer(r)
	}
	return s.relay(r, x, r.Params.With("ref", e.addressed(ref).Bytes()))
}

// relay sends a request to the server of an entry, and returns its answer in the client's era.
func (s *session) relay(r *mcpserver.Request, x *errand, params wire.Object) (wire.Object, *wire.Error) {
	c := x.standing.connection
	request := wire.Message{Method: r.Method, Params: s.outbound(r, c, params)}
	if c.modern() && c.start.Target.IsRemote() {
		request.Header = x.mirror.Header(params)
	}
	switch {
	case r.Modern && !c.modern():
		return s.bridgeInput(r, x, request)
	case !r.Modern && c.modern():
		return s.gatherInput(r, x, request)
	default:
		return s.await(r, x, c.launch(r, x, request))
	}
}
