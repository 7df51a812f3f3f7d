package registry

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/network"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// Unreadable is a record that was left out. It has a name and a version if those could be read.
type Unreadable struct {
	Server  string `json:"server"`
	Version string `json:"version,omitzero"`
	Reason  string `json:"reason"`
}

var serverName = lazyregexp.New(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)

const maxName, maxVersion = 200, 255

// lenient lets a page be split, so that each record is refused for its own faults only.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parseAll parses the records of a page, and describes those that it cannot.
func parseAll(listed []jsontext.Value) (records []mirror.Record, unreadable []Unreadable) {
	for _, text := range listed {
		r, err := parse(text)
		if err != nil {
			unreadable = append(unreadable, describeUnreadable(text, err))
			continue
		}
		records = append(records, r)
	}
	return records, unreadable
}

func describeUnreadable(text jsontext.Value, cause error) Unreadable {
	var partial struct {
		Server struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"server"`
	}
	_ = json.Unmarshal(text, &partial, lenient) // whatever it yields helps to find the record
	return Unreadable{
		Server:  fmt.Sprintf("%.*s", maxName, partial.Server.Name),
		Version: fmt.Sprintf("%.*s", maxVersion, partial.Server.Version),
		Reason:  fmt.Sprintf("%.200s", cause),
	}
}

// listedRecord is the part of a record of the registry's API that the mirror keeps.
type listedRecord struct {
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

// parse parses one record. Its error is shown beside the record's name, as an [Unreadable.Reason].
func parse(text jsontext.Value) (mirror.Record, error) {
	var listed listedRecord
	if err := json.Unmarshal(text, &listed); err != nil {
		return mirror.Record{}, plainJSONError(err)
	}
	// The digests cover all that the publisher wrote, including the members that the mirror does not keep.
	var raw struct {
		Server map[string]jsontext.Value `json:"server"`
	}
	if err := json.Unmarshal(text, &raw); err != nil {
		return mirror.Record{}, plainJSONError(err)
	}
	s, official := listed.Server, listed.Meta.Official
	status := cmp.Or(official.Status, mirror.Active) // a subregistry need not keep statuses
	switch {
	case len(s.Name) > maxName || !serverName.MatchString(s.Name):
		return mirror.Record{}, errors.New("its name is not of the form namespace/name")
	case s.Version == "" || len(s.Version) > maxVersion:
		return mirror.Record{}, errors.New("its version is missing or too long")
	case !slices.Contains([]mirror.Status{mirror.Active, mirror.Deprecated, mirror.Deleted}, status):
		return mirror.Record{}, fmt.Errorf("its status %q is unknown", status)
	}
	server := mirror.Server{
		Name:          s.Name,
		Version:       s.Version,
		Title:         s.Title,
		Description:   s.Description,
		Status:        status,
		StatusMessage: official.Message,
	}
	for _, r := range s.Remotes {
		server.Remotes = append(server.Remotes, r.resolve())
	}
	for _, p := range s.Packages {
		server.Packages = append(server.Packages, mirror.Package(p))
	}
	content, err := digest(raw.Server)
	if err != nil {
		return mirror.Record{}, err
	}
	launch, err := digest([]jsontext.Value{raw.Server["remotes"], raw.Server["packages"]})
	if err != nil {
		return mirror.Record{}, err
	}
	return mirror.Record{
		Server:    server,
		Latest:    official.Latest,
		Published: official.Published,
		Content:   content,
		Launch:    launch,
	}, nil
}

// plainJSONError rewords a decoder's error without the names of Go types.
func plainJSONError(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s is not what the API specifies", cmp.Or(string(e.JSONPointer), "it"))
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not strict JSON: %w", e.Err)
	}
	return err
}

// digest hashes the JSON of v. It ignores spacing and the order of members, which a registry's storage may change.
func digest(v any) (string, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	canonical := jsontext.Value(text)
	if err := canonical.Canonicalize(); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)), nil
}

// remote is an address as the registry lists it. Its URL may have {placeholders} for Variables.
type remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []input          `json:"headers"`
	Variables map[string]input `json:"variables"`
}

// input is a header or a variable of a remote.
type input struct {
	Required  bool             `json:"isRequired"`
	Secret    bool             `json:"isSecret"`
	Value     string           `json:"value"`
	Default   string           `json:"default"`
	Variables map[string]input `json:"variables"`
}

// needsUser reports whether a user has to supply something.
func (in input) needsUser() bool {
	for _, v := range in.Variables {
		if v.needsUser() {
			return true
		}
	}
	return in.Required || in.Secret
}

var placeholder = lazyregexp.New(`\{[^{}]*\}`)

// resolve fills in the placeholders that have a default, and works out whether the remote can be probed as it is.
func (r remote) resolve() mirror.Remote {
	const maxDefault = 255 // or a URL of many placeholders could grow without bound
	address := placeholder.ReplaceAllStringFunc(r.URL, func(written string) string {
		v := r.Variables[written[1:len(written)-1]]
		if value := cmp.Or(v.Value, v.Default); value != "" && len(value) <= maxDefault && !v.needsUser() {
			return value
		}
		return written
	})
	u, err := url.Parse(address)
	dialable := err == nil && network.IsHTTP(u) && u.User == nil && !strings.ContainsAny(address, "{}")
	needsUser := input{Variables: r.Variables}.needsUser() || slices.ContainsFunc(r.Headers, input.needsUser)
	knownType := r.Type == "streamable-http" || r.Type == "sse"
	return mirror.Remote{Type: r.Type, URL: address, Open: knownType && dialable && !needsUser}
}
