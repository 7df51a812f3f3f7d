package registry

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/network"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// Unreadable is a record that was left out. It has a name and a version if those could be read.
type Unreadable struct {
	Server  string `json:"server"`
	Version string `json:"version,omitzero"`
	Reason  string `json:"reason"`
}

var serverName = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)

const longestName, longestVersion = 200, 255

// lenient lets a page be split, so that each record is refused for its own faults only.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func parseAll(listed []jsontext.Value) (records []mirror.Record, unreadable []Unreadable) {
	for _, text := range listed {
		r, err := parse(text)
		if err == nil {
			records = append(records, r)
			continue
		}
		var known struct {
			Server struct {
				Name    string `json:"name"`
				Version string `json:"version"`
			} `json:"server"`
		}
		_ = json.Unmarshal(text, &known, lenient) // whatever it yields helps to find the record
		unreadable = append(unreadable, Unreadable{
			fmt.Sprintf("%.*s", longestName, known.Server.Name), fmt.Sprintf("%.*s", longestVersion, known.Server.Version), fmt.Sprintf("%.200s", err),
		})
	}
	return records, unreadable
}

func parse(text jsontext.Value) (mirror.Record, error) {
	var listed struct {
		Server struct {
			Name        string   `json:"name"`
			Version     string   `json:"version"`
			Title       string   `json:"title"`
			Description string   `json:"description"`
			Remotes     []remote `json:"remotes"`
			Packages    []struct {
				Type       string `json:"registryType"`
				Identifier string `json:"identifier"`
				Version    string `json:"version"`
			} `json:"packages"`
		} `json:"server"`
		Meta struct {
			Official struct {
				Status    mirror.Status `json:"status"`
				Message   string        `json:"statusMessage"`
				Latest    bool          `json:"isLatest"`
				Published time.Time     `json:"publishedAt"`
			} `json:"io.modelcontextprotocol.registry/official"`
		} `json:"_meta"`
	}
	var raw struct {
		Server map[string]jsontext.Value `json:"server"`
	}
	if err := cmp.Or(json.Unmarshal(text, &listed), json.Unmarshal(text, &raw)); err != nil {
		return mirror.Record{}, misshapen(err)
	}
	s, official := listed.Server, listed.Meta.Official
	status := cmp.Or(official.Status, mirror.Active) // a subregistry need not keep statuses
	switch {
	case len(s.Name) > longestName || !serverName.MatchString(s.Name):
		return mirror.Record{}, errors.New("its name is not of the form namespace/name")
	case s.Version == "" || len(s.Version) > longestVersion:
		return mirror.Record{}, errors.New("its version is missing or too long")
	case !slices.Contains([]mirror.Status{mirror.Active, mirror.Deprecated, mirror.Deleted}, status):
		return mirror.Record{}, fmt.Errorf("its status %q is unknown", status)
	}
	r := mirror.Record{Latest: official.Latest, Published: official.Published, Server: mirror.Server{
		Name: s.Name, Version: s.Version, Title: s.Title, Description: s.Description, Status: status, StatusMessage: official.Message,
	}}
	for _, listed := range s.Remotes {
		r.Server.Remotes = append(r.Server.Remotes, listed.resolve())
	}
	for _, listed := range s.Packages {
		r.Server.Packages = append(r.Server.Packages, mirror.Package(listed))
	}
	var errContent, errLaunch error
	r.Content, errContent = digest(raw.Server)
	r.Launch, errLaunch = digest([]jsontext.Value{raw.Server["remotes"], raw.Server["packages"]})
	return r, cmp.Or(errContent, errLaunch)
}

// misshapen words a decoder's error without the names of Go types.
func misshapen(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s is not what the API specifies", cmp.Or(string(e.JSONPointer), "it"))
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not strict JSON: %w", e.Err)
	}
	return err
}

// digest ignores spacing and the order of members, which a registry's storage may change.
func digest(v any) (string, error) {
	text, err := json.Marshal(v)
	if err == nil {
		err = (*jsontext.Value)(&text).Canonicalize()
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text)), err
}

type remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []input          `json:"headers"`
	Variables map[string]input `json:"variables"`
}

type input struct {
	Required  bool             `json:"isRequired"`
	Secret    bool             `json:"isSecret"`
	Value     string           `json:"value"`
	Default   string           `json:"default"`
	Variables map[string]input `json:"variables"`
}

// demands reports whether a user has to supply something.
func (in input) demands() bool {
	for _, v := range in.Variables {
		if v.demands() {
			return true
		}
	}
	return in.Required || in.Secret
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

func (r remote) resolve() mirror.Remote {
	const longestDefault = 255 // or a URL of many placeholders could grow without bound
	address := placeholder.ReplaceAllStringFunc(r.URL, func(written string) string {
		v := r.Variables[written[1:len(written)-1]]
		if value := cmp.Or(v.Value, v.Default); value != "" && len(value) <= longestDefault && !v.demands() {
			return value
		}
		return written
	})
	u, err := url.Parse(address)
	dialable := err == nil && network.IsHTTP(u) && u.User == nil && !strings.ContainsAny(address, "{}")
	demands := input{Variables: r.Variables}.demands() || slices.ContainsFunc(r.Headers, input.demands)
	return mirror.Remote{Type: r.Type, URL: address, Open: (r.Type == "streamable-http" || r.Type == "sse") && dialable && !demands}
}
