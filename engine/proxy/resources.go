package proxy

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Concrete resources are live data, so unless the lock holds them they are listed as the servers give them.

// readResource serves resources/read.
func (s *session) readResource(r *mcpserver.Request) (wire.Object, *wire.Error) {
	checked, refusal := s.authorizeResource(r, r.Params.Text("uri"))
	if refusal != nil {
		err := refusalError(r, refusal)
		err.Data = wire.Object{}.With("uri", r.Params.Get("uri")).Bytes()
		return wire.Object{}, err
	}
	return s.relay(checked, r.Params)
}

// listResources serves resources/list. The first page has the locked resources,
// and each page has one page of every server whose resources are live.
func (s *session) listResources(r *mcpserver.Request) (wire.Object, *wire.Error) {
	table := s.freshTable(r)
	var at listPosition
	var locked []jsontext.Value
	if cursor := r.Params.Text("cursor"); cursor != "" {
		at = s.proxy.decodeCursor(cursor)
		if at.Cursors == nil {
			return wire.Object{}, errUnknownCursor
		}
	} else {
		at.IsOwnList = s.isOwnList()
		for _, rt := range table.served(surface.Resources) {
			locked = append(locked, rt.definition.Bytes())
		}
	}
	page := s.readLivePage(r, table, at.Cursors)
	if refusal := s.vetList(r, &page, at.IsOwnList); refusal != nil {
		return wire.Object{}, refusalError(r, refusal)
	}
	result := wire.Object{}.With("resources", jsonArray(append(locked, page.resources...)))
	if len(page.next) > 0 {
		at.Cursors = page.next
		result = result.With("nextCursor", wire.Quote(s.proxy.signCursor(wire.Marshal(at).Bytes())))
	}
	return s.ownResult(r, result), nil
}

// listPosition is what a client's cursor stands for.
type listPosition struct {
	Cursors   cursors `json:"cursors"`
	IsOwnList bool    `json:"own,omitzero"` // as of the first page
}

// cursors says where the list of each server goes on, by the server's name.
type cursors map[string]jsontext.Value

// signCursor returns the cursor for a client, given the JSON of its listPosition. The signature
// keeps a model that may choose a cursor from sending a server words of its own in one.
func (p *Proxy) signCursor(content []byte) string {
	mac := hmac.New(sha256.New, p.cursorKey)
	mac.Write(content)
	return base64.RawURLEncoding.EncodeToString(content) + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// decodeCursor returns the zero position for a cursor that signCursor did not make.
func (p *Proxy) decodeCursor(cursor string) listPosition {
	encoded, _, _ := strings.Cut(cursor, ".")
	content, _ := base64.RawURLEncoding.DecodeString(encoded) // the signature of what is left will differ
	if !hmac.Equal([]byte(cursor), []byte(p.signCursor(content))) {
		return listPosition{}
	}
	var decoded listPosition
	if err := json.Unmarshal(content, &decoded); err != nil {
		return listPosition{}
	}
	return decoded
}

// livePage is one page of the live resources of each of several servers.
type livePage struct {
	resources []jsontext.Value
	servers   []string // that wrote any of the resources
	next      cursors
}

// readLivePage reads a page from each server in from or, if that is nil, the first page from all.
func (s *session) readLivePage(r *mcpserver.Request, table *routingTable, from cursors) livePage {
	ctx, cancel := context.WithTimeout(r.Context(), 2*defaultServerTimeout)
	defer cancel()
	type pendingPage struct {
		conn  *connection
		await func(context.Context) (wire.Object, error)
	}
	var pending []pendingPage
	for _, st := range table.servers {
		cursor, hasMore := from[st.upstream.name]
		if st.phase != up || !st.hasLiveResources() || from != nil && !hasMore {
			continue
		}
		params := emptyObject().With("cursor", cursor)
		if st.conn.modern() {
			params = params.With("_meta", st.conn.link.Meta().Bytes())
		}
		pending = append(pending, pendingPage{st.conn, st.conn.link.Start("resources/list", params)})
	}

	page := livePage{next: cursors{}}
	for _, p := range pending {
		u := p.conn.upstream
		var resources []jsontext.Value
		result, err := p.await(ctx)
		if err == nil && result.Has("resources") {
			err = json.Unmarshal(result.Get("resources"), &resources, jsontext.AllowInvalidUTF8(true))
		}
		if err != nil {
			cause := fmt.Errorf("resources/list: %w", p.conn.link.Explain(err))
			s.proxy.enforcer.LogServerFailure(u.name, "resources/list failed", cause)
			continue
		}
		for _, resource := range resources {
			uri := wire.ObjectOf(resource).Text("uri")
			if !table.isLockedResource(uri) { // a live resource must not shadow a locked one
				s.owners.add(uri, mention{upstream: u, listed: true})
				page.resources = append(page.resources, resource)
				page.servers = append(page.servers, u.name)
			}
		}
		cursor := result.Get("nextCursor")
		isLast := cursor.Kind() != '"' || !p.conn.modern() && wire.Unquote(cursor) == ""
		if !isLast && !sameToken(cursor, from[u.name]) {
			page.next[u.name] = cursor
		}
	}
	page.servers = slices.Compact(page.servers)
	return page
}

// listResourcesUntil learns which resources the servers list, until found is satisfied. It shows the client none.
func (s *session) listResourcesUntil(r *mcpserver.Request, found func(*routingTable) bool) {
	const maxPages = 100
	var from cursors
	for range maxPages {
		table := s.currentTable()
		from = s.readLivePage(r, table, from).next
		if len(from) == 0 || found(table) {
			return
		}
	}
}
