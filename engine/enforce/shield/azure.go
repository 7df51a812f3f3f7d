package shield

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/sentinel/sentinel/engine/internal/network"
)

const (
	azureRule     = "AZURE-PROMPT-SHIELD"
	azureTimeout  = 10 * time.Second
	maxRequests   = 12 // for one result, since each is billed
	maxReplyBytes = 64 << 10
)

type azure struct {
	url, key string
	client   *http.Client
}

// Azure returns a detector that sends texts to Azure AI Content Safety Prompt Shields.
func Azure(endpoint, key string) (Detector, error) {
	// No error quotes the endpoint: it could be the key, given in the wrong place.
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("the Azure endpoint is not a URL such as https://NAME.cognitiveservices.azure.com")
	case u.Scheme != "https" && (u.Scheme != "http" || !network.IsLoopback(u.Hostname())):
		return nil, errors.New("the Azure endpoint needs https, except on loopback")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the Azure endpoint takes no user, query or fragment")
	}
	key = strings.TrimSpace(key)
	if key == "" || !httpguts.ValidHeaderFieldValue(key) {
		return nil, errors.New("the Azure key is empty or holds a control character")
	}
	u = u.JoinPath("contentsafety", "text:shieldPrompt")
	u.RawQuery = "api-version=2024-09-01"
	client := &http.Client{
		Timeout: azureTimeout,
		// A redirect would carry the key and the text to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &azure{url: u.String(), key: key, client: client}, nil
}

func (*azure) Name() string { return "azure" }

func (a *azure) Screen(ctx context.Context, texts []string) (Result, error) {
	var result Result
	sent := 0
	for documents := range batches(texts) {
		if sent == maxRequests {
			return result, nil
		}
		sent++
		attacks, err := a.analyse(ctx, documents)
		for _, document := range attacks {
			result.add(Flag{
				Rule:      azureRule,
				Message:   "Azure Prompt Shields found an attack in the text that starts so",
				Evidence:  document,
				Confident: true,
			})
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return result, nil
		case err != nil:
			// The transport quotes a malformed reply, which may echo the key.
			return result, errors.New("azure: " + strings.ReplaceAll(err.Error(), a.key, "[key]"))
		}
	}
	result.Complete = true
	return result, nil
}

// analyse returns the documents that hold an attack. If the reply covers only some documents, it returns the
// attacks among those along with an error.
func (a *azure) analyse(ctx context.Context, documents []string) (attacks []string, err error) {
	body, err := a.post(ctx, documents)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Documents []struct {
			Attack *bool `json:"attackDetected"`
		} `json:"documentsAnalysis"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return nil, errors.New("the reply is not a Prompt Shields analysis")
	}
	if len(reply.Documents) != len(documents) {
		return nil, fmt.Errorf("the reply analyses %d of %d documents", len(reply.Documents), len(documents))
	}
	for i, analysis := range reply.Documents {
		if analysis.Attack == nil {
			err = fmt.Errorf("the reply has no verdict on document %d", i+1)
		} else if *analysis.Attack {
			attacks = append(attacks, documents[i])
		}
	}
	return attacks, err
}

// post sends one request, and returns the body of the reply.
func (a *azure) post(ctx context.Context, documents []string) ([]byte, error) {
	body, err := json.Marshal(map[string][]string{"documents": documents}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Ocp-Apim-Subscription-Key", a.key)
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
}
