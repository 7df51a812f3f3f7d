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

type page struct {
	Records  []jsontext.Value `json:"servers"`
	Metadata struct {
		Next string `json:"nextCursor"`
	} `json:"metadata"`

	// date is when the page was served, by the source's clock. It is zero if the source has no increments.
	date time.Time
}

var errTooLarge = errors.New("is too large")

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%w: over %d MiB", errTooLarge, limit>>20)
	}
	return text, err
}

func parsePage(text []byte) (p page, _ error) {
	// Were any JSON object an empty list, one wrong answer would erase the catalogue.
	if err := json.Unmarshal(text, &p, lenient); err != nil || p.Records == nil {
		return p, errors.New(`is not a list of servers, as in {"servers":[...]}`)
	}
	return p, nil
}

func openSource(location string, opts Options) (source, error) {
	if !strings.Contains(location, "://") {
		return readRecording(location)
	}
	u, err := url.Parse(location)
	if err != nil || !network.IsHTTP(u) || u.User != nil || strings.ContainsAny(location, "?#") {
		// It is not repeated, as it may hold a secret.
		return nil, errors.New("a registry's URL must be http or https, with no credentials, query or fragment")
	}
	u.Host = strings.ToLower(u.Host)
	base := strings.TrimRight(u.String(), "/")
	base = strings.TrimSuffix(strings.TrimSuffix(base, listPath), apiPrefix)
	agent := fmt.Sprintf("Sentinel/%s (registry sync)", cmp.Or(strings.Trim(opts.Version, "()"), "devel"))
	return &api{base: base, agent: agent, transport: opts.Transport, waiting: opts.Waiting}, nil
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
	var r recording
	text, err := readAtMost(f, 256<<20)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, err
	} else if err == nil {
		r.page, err = parsePage(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	r.page.Metadata.Next = ""
	r.path, err = filepath.Abs(path)
	return r, err
}

func (r recording) String() string { return r.path }

func (r recording) list(context.Context, time.Time, string) (page, error) { return r.page, nil }

func (recording) versions(context.Context, string) (page, error) { return page{}, nil }
