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

	maxPageSize = 32 << 20 // a hundred records may have 128 KiB each, and old ones more
	maxAttempts = 5
	maxWait     = 5 * time.Minute
)

// api is a registry that is reached over HTTP.
type api struct {
	base      string
	userAgent string
	transport http.RoundTripper
	waiting   func(time.Duration, error)
}

func (a *api) String() string { return a.base }

// list implements source. It never asks for version=latest, which hides deletions.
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
	status, ok := errors.AsType[*statusError](err)
	notFound := ok && status.code == http.StatusNotFound
	if notFound || errors.Is(err, errTooLarge) {
		return page{}, nil // one name must not hold up every later sync
	}
	return p, err
}

// statusError is an answer other than 200. Its body is hostile text, and is left unread.
type statusError struct {
	code       int
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the registry answered %d %s", e.code, http.StatusText(e.code))
}

// get fetches a page. After a failure that may pass, it waits and tries again.
func (a *api) get(ctx context.Context, path string) (page, error) {
	backoff := time.Second
	for attempt := 1; ; attempt++ {
		p, transient, err := a.getOnce(ctx, path)
		if err == nil || !transient || ctx.Err() != nil {
			return p, err
		}
		wait := backoff + rand.N(backoff/4) //nolint:gosec // jitter
		if status, ok := errors.AsType[*statusError](err); ok {
			wait = max(wait, status.retryAfter)
		}
		if wait > maxWait {
			return page{}, fmt.Errorf("%w, and asks to be left alone for %s", err, wait.Round(time.Second))
		}
		if attempt == maxAttempts {
			return page{}, fmt.Errorf("%w, after %d attempts", err, maxAttempts)
		}
		if a.waiting != nil {
			a.waiting(wait, err)
		}
		slept := delay.Sleep(ctx, wait)
		if !slept {
			return page{}, context.Cause(ctx)
		}
		backoff *= 2
	}
}

// getOnce makes one request. With an error, it reports whether another request might succeed.
func (a *api) getOnce(ctx context.Context, path string) (_ page, transient bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return page{}, false, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", a.userAgent)
	client := http.Client{Transport: a.transport, Timeout: time.Minute, CheckRedirect: sameOrigin}
	sent := time.Now()
	resp, err := client.Do(req)
	if err != nil {
		dnsErr, ok := errors.AsType[*net.DNSError](err)
		noSuchHost := ok && dnsErr.IsNotFound
		// The error of Do is a *url.Error, which repeats the whole URL.
		return page{}, !noSuchHost, fmt.Errorf("the registry cannot be reached: %w", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if code := resp.StatusCode; code != http.StatusOK {
		wait, _ := delay.RetryAfter(resp.Header) // without one, it is the usual backoff
		transient = code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
		return page{}, transient, &statusError{code: code, retryAfter: wait}
	}

	const name = "the registry's answer"
	text, err := readAtMost(resp.Body, name, maxPageSize)
	if errors.Is(err, errTooLarge) {
		return page{}, false, err
	}
	if err != nil {
		return page{}, true, fmt.Errorf("%s was cut short: %w", name, err)
	}
	p, err := parsePage(text, name)
	if err != nil {
		return page{}, false, err
	}
	p.date, err = http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		p.date = sent
	}
	return p, false, nil
}

// sameOrigin keeps a registry from sending Sentinel to an address that its user did not name.
func sameOrigin(req *http.Request, via []*http.Request) error {
	if len(via) > 5 || req.URL.Scheme != via[0].URL.Scheme || req.URL.Host != via[0].URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}
