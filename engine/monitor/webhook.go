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

// NewWebhook returns the webhook at a URL. The format is "json" or "slack", or "" to go by the URL's host.
func NewWebhook(address, format string) (*Webhook, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("the webhook is not an http or https URL")
	case format != "" && format != "json" && format != "slack":
		return nil, fmt.Errorf("the webhook's format must be json or slack, not %q", format)
	}
	slack := format == "slack" || format == "" && u.Hostname() == "hooks.slack.com"
	return &Webhook{url: address, slack: slack}, nil
}

// statusError is a webhook's answer with a status other than 2xx.
type statusError struct {
	status     int
	retryAfter time.Duration
}

func (r *statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}

// rejectsOneAlert reports whether an error may be due to the alert that was sent, and not to an outage of the sink.
func rejectsOneAlert(err error) bool {
	r, ok := errors.AsType[*statusError](err)
	return ok && r.retryAfter == 0 && r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests
}

// retryAfter returns the wait that a webhook has asked for along with an error, or zero.
func retryAfter(err error) time.Duration {
	if r, ok := errors.AsType[*statusError](err); ok {
		return r.retryAfter
	}
	return 0
}

// post sends one alert. It follows no redirect, and its errors do not contain the URL.
func (h *Webhook) post(ctx context.Context, a Alert) error {
	body, err := h.body(a)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	req.Header = http.Header{
		"Content-Type":    {"application/json"},
		"User-Agent":      {"Sentinel"},
		"Idempotency-Key": {a.ID},
	}
	client := http.Client{
		Transport:     h.transport,
		Timeout:       15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		// Unwrapping drops the URL. The host must go too, since with some services the host is the secret.
		return errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), req.URL.Hostname(), "[webhook]"))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := delay.RetryAfter(resp.Header) // without one, it is the usual backoff
	return &statusError{status: resp.StatusCode, retryAfter: wait}
}

// body returns the JSON to post, which has only the worst of the alert's findings, and their texts clipped.
func (h *Webhook) body(a Alert) ([]byte, error) {
	const maxFindings, maxText = 20, 2000
	total := len(a.Findings)
	a.Findings = slices.Clone(a.Findings[:min(maxFindings, total)])
	for i := range a.Findings {
		f := &a.Findings[i]
		f.Evidence = visible.Clip(f.Evidence, maxText)
		f.Old = visible.Clip(f.Old, maxText)
		f.New = visible.Clip(f.New, maxText)
	}
	if !h.slack {
		return visible.JSON(struct {
			Alert
			Severity string `json:"severity"`
			Total    int    `json:"total"`
		}{Alert: a, Severity: a.Findings[0].Severity.String(), Total: total})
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

// slackEscaper keeps a server's text from becoming a mention or a link,
// which Slack makes of URLs and of what stands in angle brackets.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", "[://]")

// slackMessage words an alert for Slack. total is the number of findings before the alert's list was shortened.
func slackMessage(a Alert, total int) slackPost {
	const maxText = 180 // three such texts, escaped, must fit a section of 3,000 characters
	plain := func(text string) string { return slackEscaper.Replace(visible.Clip(visible.Line(text), maxText)) }
	what := "change in"
	anyChanged := slices.ContainsFunc(a.Findings, func(f finding.Finding) bool { return !f.Unchanged })
	if !anyChanged {
		what = "finding on unchanged text of"
	}
	post := slackPost{Text: fmt.Sprintf(
		"Sentinel: %s %s %s (findings: %d; alert %s)", a.Findings[0].Severity, what, plain(a.Server), total, a.ID,
	)}
	texts := []string{post.Text}
	for _, f := range a.Findings {
		text := fmt.Sprintf("%s %s %s\n%s\n%s", f.Severity, f.Rule, plain(f.Path), plain(f.Message), plain(f.Evidence))
		texts = append(texts, text)
	}
	for _, text := range texts {
		post.Blocks = append(post.Blocks, slackBlock{Type: "section", Text: slackText{Type: "plain_text", Text: text}})
	}
	return post
}
