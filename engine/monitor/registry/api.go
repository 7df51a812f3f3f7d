package registry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/sentinel/sentinel/engine/internal/delay"
)

const (
	apiPrefix = "/v0.1"
	listPath  = apiPrefix + "/servers"

	largestPage = 32 << 20 // a hundred records may have 128 KiB each, and old ones more
	attempts    = 5
	longestWait = 5 * time.Minute
)

// api is a registry that is reached over HTTP.
type api struct {
	base, agent string
	transport   http.RoundTripper
	waiting     func(time.Duration, error)
}

func (a *api) String() string { return a.base }

// list never asks for version=latest, which hides deletions.
func (a *api) list(ctx context.Context, since time.Time, cursor string) (page, error) {
	query := url.Values{"limit": {"100"}, "include_deleted": {"true"}}
	if !since.IsZero() {
		query.Set("updated_since", since.UTC().Format(time.RFC3339))
	}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	return a.get(ctx, listPath+"?"+query.Encode())
}

func (a *api) versions(ctx context.Context, name string) (page, error) {
	p, err := a.get(ctx, listPath+"/"+url.PathEscape(name)+"/versions?include_deleted=true")
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusNotFound || errors.Is(err, errTooLarge) {
		return page{}, nil // one name must not hold up every later sync
	}
	return p, err
}

// refusal is an answer other than 200. Its body is a stranger's text, and is left unread.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the registry answered %d %s", r.status, http.StatusText(r.status))
}

func (a *api) get(ctx context.Context, path string) (page, error) {
	for attempt, backoff := 1, time.Second; ; attempt, backoff = attempt+1, 2*backoff {
		p, transient, err := a.try(ctx, path)
		if err == nil || !transient || ctx.Err() != nil {
			return p, err
		}
		wait := backoff + rand.N(backoff/4) //nolint:gosec // jitter
		if r, ok := errors.AsType[*refusal](err); ok {
			wait = max(wait, r.retryAfter)
		}
		switch {
		case wait > longestWait:
			return p, fmt.Errorf("%w, and asks to be left alone for %s", err, wait.Round(time.Second))
		case attempt == attempts:
			return p, fmt.Errorf("%w, after %d attempts", err, attempts)
		case a.waiting != nil:
			a.waiting(wait, err)
		}
		if !delay.Sleep(ctx, wait) {
			return p, context.Cause(ctx)
		}
	}
}

func (a *api) try(ctx context.Context, path string) (_ page, transient bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return page{}, false, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", a.agent)
	client, asked := http.Client{Transport: a.transport, Timeout: time.Minute, CheckRedirect: sameOrigin}, time.Now()
	resp, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		dns, ofName := errors.AsType[*net.DNSError](err)
		return page{}, !ofName || !dns.IsNotFound, fmt.Errorf("the registry cannot be reached: %w", e.Err)
	} else if err != nil {
		return page{}, false, err
	}
	defer resp.Body.Close()
	date, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		date = asked
	}
	if status := resp.StatusCode; status != http.StatusOK {
		wait, _ := delay.RetryAfter(resp.Header) // without one, it is the usual backoff
		return page{}, status == http.StatusTooManyRequests || status >= 500, &refusal{status, wait}
	}
	text, err := readAtMost(resp.Body, largestPage)
	if err != nil && !errors.Is(err, errTooLarge) {
		return page{}, true, fmt.Errorf("the registry's answer was cut short: %w", err)
	}
	var p page
	if err == nil {
		p, err = parsePage(text)
	}
	if err != nil {
		return page{}, false, fmt.Errorf("the registry's answer %w", err)
	}
	p.date = date
	return p, false, nil
}

// sameOrigin keeps a registry from sending Sentinel to an address that its user did not name.
func sameOrigin(req *http.Request, via []*http.Request) error {
	if len(via) > 5 || req.URL.Scheme != via[0].URL.Scheme || req.URL.Host != via[0].URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}
