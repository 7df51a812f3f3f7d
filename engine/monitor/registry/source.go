package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// Official is the address of the official registry.
const Official = "https://registry.modelcontextprotocol.io"

// source is a registry, or a recording of one.
type source interface {
	fmt.Stringer
	// list returns a page of the records that were updated after a time, or of all for the zero time.
	list(ctx context.Context, since time.Time, cursor string) (page, error)
	// versions returns every record of a name, or none if the source does not say.
	versions(ctx context.Context, name string) (page, error)
}

// page is one answer of a source. Its records are not parsed yet.
type page struct {
	Records  []jsontext.Value `json:"servers"`
	Metadata struct {
		Next string `json:"nextCursor"`
	} `json:"metadata"`

	// date is when the page was served, by the source's clock. It is zero if the source has no increments.
	date time.Time
}

// errTooLarge is the error of readAtMost for an input beyond its limit.
var errTooLarge = errors.New("too large")

// readAtMost reads all of r, up to a limit. Errors call the input by name.
func readAtMost(r io.Reader, name string, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is %w: over %d MiB", name, errTooLarge, limit>>20)
	}
	return text, err
}

// parsePage splits a page into its records. Errors call the page by name.
func parsePage(text []byte, name string) (page, error) {
	var p page
	// Were any JSON object an empty list, one wrong answer would erase the mirror.
	if err := json.Unmarshal(text, &p, lenient); err != nil || p.Records == nil {
		return p, fmt.Errorf(`%s is not a list of servers, as in {"servers":[...]}`, name)
	}
	return p, nil
}

// openSource returns the source at a URL, or in the file at a path.
func openSource(location string, opts Options) (source, error) {
	if !strings.Contains(location, "://") {
		return readRecording(location)
	}
	u, err := url.Parse(location)
	if err != nil || !network.IsHTTP(u) || u.User != nil || strings.ContainsAny(location, "?#") {
		// The URL is not repeated, as it may hold a secret.
		return nil, errors.New("a registry's URL must be http or https, with no credentials, query or fragment")
	}
	u.Host = strings.ToLower(u.Host)
	base := strings.TrimRight(u.String(), "/")
	base = strings.TrimSuffix(strings.TrimSuffix(base, listPath), apiPrefix)
	agent := fmt.Sprintf("Sentinel/%s (registry sync)", cmp.Or(strings.Trim(opts.Version, "()"), "devel"))
	return &api{base: base, userAgent: agent, transport: opts.Transport, waiting: opts.Waiting}, nil
}

// recording is a file that holds a whole registry as one page.
type recording struct {
	path string
	page page
}

func readRecording(path string) (source, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const maxSize = 256 << 20
	text, err := readAtMost(f, path, maxSize)
	if err != nil {
		return nil, err
	}
	p, err := parsePage(text, path)
	if err != nil {
		return nil, err
	}
	p.Metadata.Next = "" // a recording has no other page
	abs, err := filepath.Abs(path)
	return recording{path: abs, page: p}, err
}

func (r recording) String() string { return r.path }

func (r recording) list(context.Context, time.Time, string) (page, error) { return r.page, nil }

func (recording) versions(context.Context, string) (page, error) { return page{}, nil }
