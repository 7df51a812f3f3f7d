package policy

import (
	"cmp"
	"errors"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

const webScheme = `(?:https?|wss?|ftps?)`

var (
	// This is narrower than any URL parser, so that all of them agree on what it accepts.
	plainAuthority = regexp.MustCompile(`^(?:[\w.~%:-]*@)?([\w-]+(?:\.[\w-]+)*|\[[0-9A-Fa-f:.]+\])\.?(?::\d{1,5})?$`)
	urlStart       = regexp.MustCompile(`(?i)^` + webScheme + `://`)
	errURL         = errors.New("a URL is not a plain web address")
)

func hostOf(authority string) (string, error) {
	m := plainAuthority.FindStringSubmatch(authority)
	if m == nil {
		return "", errURL
	}
	return strings.ToLower(strings.Trim(m[1], "[]")), nil
}

func upTo(text, ends string) string {
	if i := strings.IndexAny(text, ends); i >= 0 {
		return text[:i]
	}
	return text
}

// urlHost returns the host of a URL, whose scheme may be left out.
func urlHost(text string) ([]string, error) {
	scheme := urlStart.FindString(text)
	authority := upTo(text[len(scheme):], "/?#")
	if strings.ContainsAny(text, "\r\n\t\x00") || scheme == "" && strings.Contains(authority, "@") { // mailto:, say
		return nil, errURL
	}
	host, err := hostOf(authority)
	return []string{host}, err
}

var (
	// Browsers take any number of slashes, leaning either way, after a web scheme.
	linkStart = regexp.MustCompile(`(?i)(?:https?|ftps?|\bwss?):[/\\]*|[a-z]://|(?:\]\(|\]:|=|url\()\s*["'<]?[/\\]{2,}`)
	// Where the end of a link is marked, browsers drop the line breaks in it and escape the spaces.
	enclosedLink   = regexp.MustCompile(`(?i)(?:href|src|action|background|poster)\s*=\s*(?:"[^"]*|'[^']*)|\]\(<[^>]*`)
	unspaced       = strings.NewReplacer("\t", "", "\r", "", "\n", "", " ", "%20")
	markdownEscape = regexp.MustCompile(`\\([.:/-])`)
	bareHost       = regexp.MustCompile(`(?:[\pL\pN_-]+\.)+(?:\pL[\pL\d-]+|\d{1,3})`)
	goesOn         = regexp.MustCompile(`^[/?:]\S`)
	urlPath        = regexp.MustCompile(`^[\w/.~%+=&?#-]*`)
	mailbox        = regexp.MustCompile(`\w@$`)
	mailto         = regexp.MustCompile(`(?i)mailto:[^\s"<>]*`)
	mailHost       = regexp.MustCompile(`(?:@|%40)([\pL\pN_-]+(?:\.[\pL\pN_-]+)*)`)
	// A name in ASCII ends where a sentence without spaces goes on.
	asciiEnding = regexp.MustCompile(`^[a-z][a-z\d-]*[a-z\d]`)
	ipv4        = regexp.MustCompile(`^\d+(?:\.\d+){3}$`)

	reservedDomains = []string{"test", "example", "invalid", "localhost", "local", "internal"}
	// These top-level domains are more often the endings of file names.
	fileEndings = []string{"md", "py", "sh", "rs", "pl", "cc", "so", "ps", "tf", "zip", "mov", "java"}
)

// linkHosts returns the hosts of what a mail reader, a chat or a browser might turn into a link.
func linkHosts(text string) (hosts []string, _ error) {
	readings := []string{html.UnescapeString(text)}
	if markdownEscape.MatchString(readings[0]) {
		readings = append(readings, markdownEscape.ReplaceAllString(readings[0], "$1"))
	}
	for _, link := range enclosedLink.FindAllString(text, -1) {
		target := html.UnescapeString(link[strings.IndexAny(link, `"'<`)+1:])
		readings = append(readings, "="+unspaced.Replace(strings.TrimSpace(target)))
	}
	for _, reading := range readings {
		found, err := hostsIn(reading)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, found...)
	}
	return hosts, nil
}

func hostsIn(text string) (hosts []string, _ error) {
	const longest = 512
	for _, at := range linkStart.FindAllStringIndex(text, -1) {
		authority := upTo(text[at[1]:min(at[1]+longest, len(text))], "/?# \t\r\n")
		if !strings.Contains(authority, "@") && !strings.HasPrefix(authority, "[") {
			authority = strings.TrimRight(upTo(authority, "<>\"'`)]|”’»—…，、；！）」\u00a0"), ".,;:!*_~。")
		}
		if authority == "" {
			continue
		}
		host, err := hostOf(authority)
		if err != nil {
			return nil, errors.New("a link is not a plain web address")
		}
		hosts = append(hosts, host)
	}
	for _, link := range mailto.FindAllString(text, -1) {
		for _, m := range mailHost.FindAllStringSubmatch(link, -1) {
			hosts = append(hosts, strings.ToLower(m[1]))
		}
	}
	return append(hosts, bareHosts(text)...), nil
}

// bareHosts returns the names that are linked even without a scheme.
func bareHosts(text string) (hosts []string) {
	pathEnd := 0
	for _, at := range bareHost.FindAllStringIndex(text, -1) {
		host, rest := strings.ToLower(text[at[0]:at[1]]), text[at[1]:]
		dot := strings.LastIndexByte(host, '.') + 1
		ending, more := cmp.Or(asciiEnding.FindString(host[dot:]), host[dot:]), goesOn.MatchString(rest)
		host = host[:dot] + ending
		_, public := publicsuffix.PublicSuffix("x." + ending)
		if ending[0] >= utf8.RuneSelf {
			encoded, _ := idna.Punycode.ToASCII(ending[:min(len(ending), 255)]) // what cannot be encoded is no domain
			_, public = publicsuffix.PublicSuffix("x." + encoded)
		}
		switch {
		case at[0] < pathEnd:
		case !more && mailbox.MatchString(text[max(0, at[0]-2):at[0]]):
		case !more && slices.Contains(fileEndings, ending) && strings.Count(host, ".") == 1:
		case public, slices.Contains(reservedDomains, ending), strings.HasPrefix(host, "www."), more && ipv4.MatchString(host):
			if hosts = append(hosts, host); strings.HasPrefix(rest, "/") {
				pathEnd = at[1] + len(urlPath.FindString(rest))
			}
		}
	}
	return hosts
}
