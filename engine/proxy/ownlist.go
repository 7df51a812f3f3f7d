package proxy

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/shield"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A client lists the resources as it starts, and when it is told of a change. If such a list tainted, every
// conversation would start tainted. Any other list is the model's, and taints.
//
// But Claude Code keeps its own list, and shows it to the model in any later conversation without asking again.
// So the coding agents get a list with no room for prose. Other clients, such as inspectors, rely on getting it
// whole, and theirs taints if it reads like an order.

// vetList readies a page of live resources for the client, and reports it to the conversation if it taints.
func (s *session) vetList(r *mcpserver.Request, page *livePage, isOwnList bool) *enforce.Refusal {
	switch {
	case len(page.servers) == 0:
		return nil
	case isOwnList && s.hooks.Load() != nil:
		page.resources = s.withoutProse(r.Context(), page.resources)
		return nil
	case isOwnList && !readsLikeAnOrder(r.Context(), page.resources):
		return nil
	}
	const what = "a list of resources that are not locked"
	if refusal := s.conversationOf(r).ObserveMessage(what, page.servers[0], jsonArray(page.resources)); refusal != nil {
		return refusal
	}
	return s.poolTaint(r)
}

// destination matches a mail address, or a URL among other words.
var destination = lazyregexp.New(`\w@[\w-]+\.\pL|\s\S*(?:https?://|www\.)|https?://\S*\s`)

// readsLikeAnOrder reports whether a list names a place to send something to, or the shield finds an instruction.
func readsLikeAnOrder(ctx context.Context, resources []jsontext.Value) bool {
	texts := shield.Texts(jsonArray(resources))
	return slices.ContainsFunc(texts, destination.MatchString) || isFlagged(ctx, texts)
}

func isFlagged(ctx context.Context, texts []string) bool {
	screened, err := shield.Local().Screen(ctx, texts)
	return err != nil || len(screened.Flags) > 0
}

// isOwnList reports whether a request for the first page of the resources seems to be the client's own.
func (s *session) isOwnList() bool {
	if s.isCodex() { // it lists only for the model
		return false
	}
	wasStartedUp := s.startedUp.Swap(true)
	if !wasStartedUp {
		return true
	}
	// A client may list once for each change, or once for several.
	const maxOwed = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	owed := min(s.unlistedChanges, maxOwed)
	s.unlistedChanges = max(0, owed-1)
	return owed > 0
}

// The bounds of what is a name, and no sentence.
const (
	maxNameWords = 5 // also of one segment of a URI
	maxURIWords  = 16
	maxURILength = 300
	// bytesPerWord counts the words that are written with nothing between them.
	bytesPerWord = 16
)

var (
	letters  = lazyregexp.New(`\pL{2,}`)
	hexID    = lazyregexp.New(`\b[0-9a-fA-F]{4,}\b`)
	nameText = lazyregexp.New(`^[\pL\pN _.,()+~#-]*$`) // so it holds no mail address or URL
	mimeType = lazyregexp.New(`^[a-z]+/[\w.+-]+$`)
)

// withoutProse cuts resources down to a URI, a name, a type and a size. It leaves out a resource whose URI says
// too much, and all of them if the shield finds an instruction in what is left.
func (s *session) withoutProse(ctx context.Context, resources []jsontext.Value) []jsontext.Value {
	var kept []jsontext.Value
	var words []string
	for _, resource := range resources {
		whole := wire.ObjectOf(resource)
		uri, name := whole.Text("uri"), whole.Text("name")
		if !isPlainURI(uri) {
			continue
		}
		if !isName(name) {
			name = uri
		}
		cut := wire.Object{}.With("uri", wire.Quote(uri)).With("name", wire.Quote(name))
		if kind := whole.Text("mimeType"); mimeType.MatchString(kind) && countWords(kind) <= maxNameWords {
			cut = cut.With("mimeType", wire.Quote(kind))
		}
		if size := whole.Get("size"); size.Kind() == '0' {
			cut = cut.With("size", size)
		}
		kept = append(kept, cut.Bytes())
		path, _ := url.PathUnescape(uri) // isPlainURI has checked it
		words = append(words, strings.Join(letters.FindAllString(path, -1), " "), name)
	}
	if isFlagged(ctx, words) {
		kept = nil
	}
	if len(kept) < len(resources) {
		s.proxy.notices.Warn("{count} resources were left out of the client's own list, since they read like text",
			"count", len(resources)-len(kept), "hint", `set "resources: true" for the server, to lock them`)
	}
	return kept
}

func isName(text string) bool {
	return text != "" && len(text) <= maxURILength && nameText.MatchString(text) && countWords(text) <= maxNameWords
}

func isPlainURI(uri string) bool {
	decoded, err := url.PathUnescape(uri)
	if err != nil || uri == "" || len(uri) > maxURILength || countWords(decoded) > maxURIWords {
		return false
	}
	_, rest, _ := strings.Cut(decoded, "://")
	if strings.Contains(rest, "://") {
		return false
	}
	for _, segment := range strings.FieldsFunc(decoded, func(r rune) bool { return strings.ContainsRune("/:?&=", r) }) {
		if !isName(segment) {
			return false
		}
	}
	return true
}

func countWords(text string) int {
	count := 0
	for _, run := range letters.FindAllString(hexID.ReplaceAllString(text, ""), -1) {
		count += (len(run) + bytesPerWord - 1) / bytesPerWord
	}
	return count
}
