package policy

import (
	"cmp"
	"errors"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

const webScheme = `(?:https?|wss?|ftps?)`

var (
	// plainAuthority matches user@host:port, and captures the host. It is narrower than any URL parser, so that all
	// of them agree on what it accepts.
	plainAuthority = lazyregexp.New(`^(?:[\w.~%:-]*@)?([\w-]+(?:\.[\w-]+)*|\[[0-9A-Fa-f:.]+\])\.?(?::\d{1,5})?$`)
	urlStart       = lazyregexp.New(`(?i)^` + webScheme + `://`)
	schemeStart    = lazyregexp.New(`(?i)^(?:` + webScheme + `:\S|[a-z][a-z\d+.-]+://|[/\\]{2}[\w-]+\.)`)
)

// parseURLHost returns the host of a URL, whose scheme may be left out.
func parseURLHost(text string) ([]string, error) {
	scheme := urlStart.FindString(text)
	authority := beforeAny(text[len(scheme):], "/?#")
	hasOtherScheme := scheme == "" && strings.Contains(authority, "@") // mailto:, say
	host, isPlain := hostOf(authority)
	if !isPlain || hasOtherScheme || strings.ContainsAny(text, "\r\n\t\x00") {
		return nil, errors.New("a URL is not a plain web address")
	}
	return []string{host}, nil
}

// hostOf returns the host in the authority of a URL, if every parser would find the same one.
func hostOf(authority string) (host string, ok bool) {
	m := plainAuthority.FindStringSubmatch(authority)
	if m == nil {
		return "", false
	}
	return strings.ToLower(strings.Trim(m[1], "[]")), true
}

// beforeAny returns text up to the first of some characters.
func beforeAny(text, chars string) string {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i]
	}
	return text
}

var (
	// Browsers take any number of slashes, leaning either way, after a web scheme.
	linkStart = lazyregexp.New(`(?i)(?:https?|ftps?|\bwss?):[/\\]*|[a-z]://` +
		`|(?:\]\(|\]:|=|url\()\s*["'<]?[/\\]{2,}`) // no scheme, in Markdown, HTML or CSS
	// Where the end of a link is marked, browsers drop the line breaks in it and escape the spaces.
	enclosedLink   = lazyregexp.New(`(?i)(?:href|src|action|background|poster)\s*=\s*(?:"[^"]*|'[^']*)|\]\(<[^>]*`)
	linkWhitespace = strings.NewReplacer("\t", "", "\r", "", "\n", "", " ", "%20")
	markdownEscape = lazyregexp.New(`\\([.:/-])`)
	bareHost       = lazyregexp.New(`(?:[\pL\pN_-]+\.)+(?:\pL[\pL\d-]+|\d{1,3})`)
	urlContinues   = lazyregexp.New(`^(?::\d+)?[/?]\S`)
	port           = lazyregexp.New(`^:\d+`)
	urlPath        = lazyregexp.New(`^[\w/.~%+=&?#-]*`)
	afterLocalPart = lazyregexp.New(`\w@$`)
	mailto         = lazyregexp.New(`(?i)mailto:[^\s"<>]*`)
	mailHost       = lazyregexp.New(`(?:@|%40)([\pL\pN_-]+(?:\.[\pL\pN_-]+)*)`)
	// A top-level domain in ASCII ends where a sentence without spaces goes on.
	asciiTLD = lazyregexp.New(`^[a-z][a-z\d-]*[a-z\d]`)
	ipv4     = lazyregexp.New(`^\d+(?:\.\d+){3}$`)

	reservedDomains = []string{"test", "example", "invalid", "localhost", "local", "internal"}
)

// link is what a mail reader, a chat or a browser might turn into a link.
type link struct {
	host    string // in lower case
	address string // all of the link as it is written, less its scheme
}

// newLink returns the link with some authority, given the text after that.
func newLink(host, authority, rest string) link {
	const maxLength = 4 << 10
	if rest == "" || !strings.Contains("/?#", rest[:1]) {
		return link{host: host, address: authority}
	}
	rest = beforeAny(rest[:min(maxLength, len(rest))], " \t\r\n\"<>")
	rest, _, _ = strings.Cut(rest, "](") // the text of a link in Markdown ends here
	return link{host: host, address: authority + strings.TrimRight(rest, ".,;:!?*_)]'`")}
}

// parseLinkHosts returns the hosts of the links in a text.
func parseLinkHosts(text string) ([]string, error) {
	links, err := parseLinks(text)
	var hosts []string
	for _, l := range links {
		hosts = append(hosts, l.host)
	}
	return hosts, err
}

func parseLinks(text string) ([]link, error) {
	var links []link
	for _, rendered := range renderings(text) {
		found, err := schemeLinksIn(rendered)
		if err != nil {
			return nil, err
		}
		links = append(links, found...)
		links = append(links, mailtoLinksIn(rendered)...)
		links = append(links, bareLinksIn(rendered)...)
	}
	return links, nil
}

// renderings returns a text with the escapes of HTML undone, then with those of Markdown too, and then the target of
// each enclosed link as a browser reads it.
func renderings(text string) []string {
	unescaped := html.UnescapeString(text)
	all := []string{unescaped}
	if markdownEscape.MatchString(unescaped) {
		all = append(all, markdownEscape.ReplaceAllString(unescaped, "$1"))
	}
	for _, link := range enclosedLink.FindAllString(text, -1) {
		target := html.UnescapeString(link[strings.IndexAny(link, `"'<`)+1:])
		// After "=", linkStart also matches a target that starts with //.
		all = append(all, "="+linkWhitespace.Replace(strings.TrimSpace(target)))
	}
	return all
}

// schemeLinksIn returns the links that start with a scheme or with two slashes.
func schemeLinksIn(text string) ([]link, error) {
	const (
		maxAuthority        = 512
		closingMarks        = "<>\"'`)]|”’»—…，、；！）」\u00a0"
		trailingPunctuation = ".,;:!*_~。"
	)
	var links []link
	for _, match := range linkStart.FindAllStringIndex(text, -1) {
		rest := text[match[1]:]
		authority := beforeAny(rest[:min(maxAuthority, len(rest))], "/?# \t\r\n")
		// Before an @, such marks may be part of a user name, and cutting there would give the wrong host.
		if !strings.Contains(authority, "@") && !strings.HasPrefix(authority, "[") {
			authority = strings.TrimRight(beforeAny(authority, closingMarks), trailingPunctuation)
		}
		if authority == "" {
			continue
		}
		host, isPlain := hostOf(authority)
		if !isPlain {
			return nil, errors.New("a link is not a plain web address")
		}
		links = append(links, newLink(host, authority, rest[len(authority):]))
	}
	return links, nil
}

func mailtoLinksIn(text string) []link {
	var links []link
	for _, target := range mailto.FindAllString(text, -1) {
		address := strings.TrimRight(target[len("mailto:"):], ".,)")
		for _, m := range mailHost.FindAllStringSubmatch(target, -1) {
			links = append(links, link{host: strings.ToLower(m[1]), address: address})
		}
	}
	return links
}

// bareLinksIn returns the names that are linked even without a scheme, such as example.com.
func bareLinksIn(text string) []link {
	var links []link
	pathEnd := 0 // where the path of the last link ends
	for _, match := range bareHost.FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		if start < pathEnd {
			continue
		}
		host, tld := trimToTLD(strings.ToLower(text[start:end]))
		rest := text[end:]
		continues := urlContinues.MatchString(rest)
		isEmailDomain := afterLocalPart.MatchString(text[max(0, start-2):start])
		if !continues && (isEmailDomain || isCode(host) || strings.HasPrefix(rest, "(")) {
			continue
		}
		isLinked := isKnownTLD(tld) || strings.HasPrefix(host, "www.") || (continues && ipv4.MatchString(host))
		if !isLinked {
			continue
		}
		portText := port.FindString(rest)
		links = append(links, newLink(host, host+portText, rest[len(portText):]))
		if strings.HasPrefix(rest, "/") {
			pathEnd = end + len(urlPath.FindString(rest))
		}
	}
	return links
}

// isCode reports whether a dotted name is more likely a file or a member of an object than a host.
func isCode(name string) bool {
	parts := strings.Split(name, ".")
	last := len(parts) - 1
	if last == 1 && words.Has("starts code", parts[0]) {
		return true
	}
	if parts[0] == "www" || !words.Has("code", parts[last]) {
		return false
	}
	// A reserved domain is a host in a test, unless the rest is plainly code too, as in env.example.
	isShort := last == 1 && !slices.Contains(reservedDomains, parts[last])
	return isShort || words.Has("code", parts[last-1])
}

// isBareLink reports whether a text is wholly a host, or a URL without its scheme.
func isBareLink(text string) bool {
	name := strings.TrimSuffix(beforeAny(text, ":/?#"), ".")
	if !strings.Contains(name, ".") || strings.ContainsAny(name, " @\n") || bareHost.FindString(name) != name {
		return false
	}
	return ipv4.MatchString(name) || len(bareLinksIn(text[:min(len(text), len(name)+16)])) > 0
}

// trimToTLD returns a dotted name without whatever follows its top-level domain, and that domain.
func trimToTLD(name string) (host, tld string) {
	start := strings.LastIndexByte(name, '.') + 1
	tld = cmp.Or(asciiTLD.FindString(name[start:]), name[start:])
	return name[:start] + tld, tld
}

// isKnownTLD reports whether a top-level domain is public or reserved.
func isKnownTLD(tld string) bool {
	if slices.Contains(reservedDomains, tld) {
		return true
	}
	if first, _ := utf8.DecodeRuneInString(tld); first >= utf8.RuneSelf {
		tld, _ = idna.Punycode.ToASCII(tld[:min(len(tld), 255)]) // what cannot be encoded is no domain
	}
	_, isPublic := publicsuffix.PublicSuffix("x." + tld)
	return isPublic
}
