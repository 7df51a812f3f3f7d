package registrytest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

type list struct {
	Servers  []*record `json:"servers"`
	Metadata struct {
		Count int    `json:"count"`
		Next  string `json:"nextCursor,omitzero"`
	} `json:"metadata"`
}

func (l *list) add(e *record) {
	l.Servers = append(l.Servers, e)
	l.Metadata.Count++
}

type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func refuse(status int, detail string) problem {
	return problem{Title: http.StatusText(status), Status: status, Detail: detail}
}

// ServeHTTP answers the read endpoints under /v0.1 and /v0.
func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	answer := r.answer(req)
	now := r.now()
	body, err := json.Marshal(answer)
	r.mu.Unlock()
	if err != nil {
		panic(err)
	}
	w.Header().Set("Date", now.Format(http.TimeFormat))
	w.Header().Set("Content-Type", "application/json")
	if p, refused := answer.(problem); refused {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(p.Status)
	}
	_, _ = w.Write(body) // the client may have left
}

func (r *Registry) answer(req *http.Request) any {
	path := strings.Split(req.URL.EscapedPath(), "/")[1:]
	query := req.URL.Query()
	for i := range path {
		path[i], _ = url.PathUnescape(path[i]) // EscapedPath is always well formed
	}
	switch {
	case req.Method != http.MethodGet:
		return refuse(http.StatusMethodNotAllowed, "This registry is read-only")
	case len(path) < 2 || path[0] != "v0.1" && path[0] != "v0" || path[1] != "servers":
		return refuse(http.StatusNotFound, "Server not found")
	case len(path) == 2:
		return r.page(query)
	case len(path) == 4 && path[3] == "versions":
		if l := r.named(path[2], "", query); len(l.Servers) > 0 {
			return l
		}
	case len(path) == 5 && path[3] == "versions":
		if l := r.named(path[2], path[4], query); len(l.Servers) > 0 {
			return l.Servers[0]
		}
	}
	return refuse(http.StatusNotFound, "Server not found")
}

func (e *record) matches(version string, withDeleted bool) bool {
	if e.Meta.Status == deleted && !withDeleted {
		return false
	}
	return version == "" || version == e.Server.Version || version == "latest" && e.Meta.Latest
}

func (r *Registry) named(name, version string, query url.Values) (l list) {
	for _, e := range r.versions(name) {
		if e.matches(version, query.Get("include_deleted") == "true") {
			l.add(e)
		}
	}
	return l
}

func (r *Registry) page(query url.Values) any {
	limit, errLimit := strconv.Atoi(cmp.Or(query.Get("limit"), "30"))
	since, errSince := time.Parse(time.RFC3339, query.Get("updated_since"))
	incremental := query.Get("updated_since") != ""
	search := strings.ToLower(query.Get("search"))
	switch {
	case errLimit != nil || limit < 1 || limit > 100, search != "" && len(search) < 3:
		return refuse(http.StatusUnprocessableEntity, "validation failed")
	case incremental && errSince != nil:
		return refuse(http.StatusBadRequest, "Invalid updated_since format")
	case incremental && query.Get("include_deleted") == "false":
		return refuse(http.StatusBadRequest, "include_deleted cannot be false with updated_since")
	}
	name, version, _ := strings.Cut(query.Get("cursor"), ":")
	start, exact := r.search(name, version)
	if exact {
		start++
	}
	l := list{Servers: []*record{}}
	for _, e := range r.records[start:] {
		if !e.Meta.Updated.After(since) || !strings.Contains(strings.ToLower(e.Server.Name), search) ||
			!e.matches(query.Get("version"), incremental || query.Get("include_deleted") == "true") {
			continue
		}
		l.add(e)
		if len(l.Servers) == limit { // even if nothing follows
			l.Metadata.Next = e.Server.Name + ":" + e.Server.Version
			break
		}
	}
	return l
}
