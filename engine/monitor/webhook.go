package monitor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Webhook is where alerts are posted. Its URL is a secret, and is in no record or message.
type Webhook struct {
	url   string
	slack bool

	transport http.RoundTripper // in place of the network
}

// NewWebhook takes the format "json" or "slack", or "" to go by the host.
func NewWebhook(address, format string) (*Webhook, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("the webhook is not an http or https URL")
	case format != "" && format != "json" && format != "slack":
		return nil, fmt.Errorf("the webhook's format must be json or slack, not %q", format)
	}
	return &Webhook{url: address, slack: format == "slack" || format == "" && u.Hostname() == "hooks.slack.com"}, nil
}

// refusal is an answer that is no success.
type refusal struct {
	status int
	after  time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}

// refusesOnly reports whether the fault may lie with one alert.
func refusesOnly(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.after == 0 && r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests
}

func retryAfter(err error) time.Duration {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.after
	}
	return 0
}

func (h *Webhook) post(ctx context.Context, a Alert) error {
	const patience = 15 * time.Second
	body, err := h.body(a)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Sentinel"}, "Idempotency-Key": {a.ID}}
	client := http.Client{Transport: h.transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		// That leaves out the URL. With some services, the host is the secret.
		return errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), req.URL.Hostname(), "[webhook]"))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := delay.RetryAfter(resp.Header) // without one, it is the usual backoff
	return &refusal{resp.StatusCode, wait}
}

func (h *Webhook) body(a Alert) ([]byte, error) {
	const most, longest = 20, 2000
	total := len(a.Findings)
	a.Findings = append(a.Findings[:0:0], a.Findings[:min(most, total)]...)
	for i := range a.Findings {
		f := &a.Findings[i]
		f.Evidence, f.Old, f.New = visible.Clip(f.Evidence, longest), visible.Clip(f.Old, longest), visible.Clip(f.New, longest)
	}
	if !h.slack {
		return visible.JSON(struct {
			Alert
			Severity string `json:"severity"`
			Total    int    `json:"total"`
		}{a, a.Findings[0].Severity.String(), total})
	}
	return visible.JSON(slackMessage(a, total))
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackPost struct {
	Text   string       `json:"text"`
	Markup bool         `json:"mrkdwn"`
	Unfurl bool         `json:"unfurl_links"`
	Blocks []slackBlock `json:"blocks"`
}

// Slack makes a mention or a link of what stands in angle brackets, and a link of a URL.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", "[://]")

func slackMessage(a Alert, total int) slackPost {
	const longest = 180 // three, escaped, must fit a section of 3,000 characters
	plain := func(text string) string { return inert.Replace(visible.Clip(visible.Line(text), longest)) }
	what := "change in"
	if !slices.ContainsFunc(a.Findings, func(f finding.Finding) bool { return !f.Unchanged }) {
		what = "finding on unchanged text of"
	}
	post := slackPost{Text: fmt.Sprintf(
		"Sentinel: %s %s %s (findings: %d; alert %s)", a.Findings[0].Severity, what, plain(a.Server), total, a.ID,
	)}
	texts := []string{post.Text}
	for _, f := range a.Findings {
		texts = append(texts, fmt.Sprintf("%s %s %s\n%s\n%s", f.Severity, f.Rule, plain(f.Path), plain(f.Message), plain(f.Evidence)))
	}
	for _, text := range texts {
		post.Blocks = append(post.Blocks, slackBlock{"section", slackText{Type: "plain_text", Text: text}})
	}
	return post
}
