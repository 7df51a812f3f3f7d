package proxy

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// owners remembers which servers have listed, or linked to, each URI.
type owners struct {
	mu    sync.Mutex
	byURI map[string][]mention
}

type mention struct {
	upstream *upstream
	listed   bool
}

func (o *owners) add(u *upstream, uri string, listed bool) {
	const most, longest = 50_000, 2 << 10 // what is forgotten is found again by listing
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byURI == nil || len(o.byURI) >= most {
		o.byURI = map[string][]mention{}
	}
	if m := (mention{u, listed}); len(uri) <= longest && !slices.Contains(o.byURI[uri], m) {
		o.byURI[uri] = append(o.byURI[uri], m)
	}
}

// learn notes the resources that a tool's result links to, which no list need hold.
func (o *owners) learn(u *upstream, method string, result wire.Object) {
	content := result.Get("content")
	if method != "tools/call" || !bytes.Contains(content, []byte("_link")) { // of "resource_link", from its rarest byte
		return
	}
	var blocks []struct {
		URI string `json:"uri"`
	}
	_ = json.Unmarshal(content, &blocks, jsontext.AllowInvalidUTF8(true)) // a client cannot follow what cannot be read
	for _, block := range blocks {
		if block.URI != "" {
			o.add(u, block.URI, false)
		}
	}
}

func (o *owners) of(uri string) (listers, linkers []*upstream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.byURI[uri] {
		if m.listed {
			listers = append(listers, m.upstream)
		} else {
			linkers = append(linkers, m.upstream)
		}
	}
	return listers, linkers
}

func (o *owners) uses(u *upstream, prefix string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for uri, mentions := range o.byURI {
		if strings.HasPrefix(uri, prefix) && slices.Contains(mentions, mention{u, true}) {
			return true
		}
	}
	return false
}
