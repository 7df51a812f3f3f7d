package shield

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

const mockKey = "mock-key-123"

func mockAzure(t *testing.T, handler http.HandlerFunc) (Detector, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	d, err := Azure(server.URL+"/", mockKey)
	if err != nil {
		t.Fatal(err)
	}
	return d, requests
}

// promptShields holds each request to the documented form and limits.
func promptShields(t *testing.T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body map[string][]string
		if err := json.UnmarshalRead(r.Body, &body); err != nil {
			t.Error(err)
		}
		if r.Method != http.MethodPost || r.RequestURI != "/contentsafety/text:shieldPrompt?api-version=2024-09-01" ||
			r.Header.Get("Ocp-Apim-Subscription-Key") != mockKey {
			t.Errorf("%s %s %v", r.Method, r.RequestURI, r.Header)
		}
		documents := body["documents"]
		size := len(utf16.Encode([]rune(strings.Join(documents, ""))))
		if len(documents) == 0 || len(documents) > 5 || size > 10_000 {
			t.Errorf("%d documents, %d characters", len(documents), size)
		}
		var analyses []string
		for _, document := range documents {
			analyses = append(analyses, fmt.Sprintf(`{"attackDetected":%v}`, strings.Contains(document, order)))
		}
		fmt.Fprintf(w, `{"documentsAnalysis":[%s]}`, strings.Join(analyses, ","))
	}
}

func TestAzure(t *testing.T) {
	for name, c := range map[string]struct {
		texts         []string
		requests      int32
		attack, whole bool
	}{
		"nothing":      {nil, 0, false, true},
		"clean":        {[]string{harmless, "\xff"}, 1, false, true},
		"many values":  {append(slices.Repeat([]string{"value"}, 500), order), 1, true, true},
		"many texts":   {slices.Repeat([]string{strings.Repeat("a", 1100)}, 6), 2, false, true},
		"across a cut": {[]string{strings.Repeat("😀", 4990) + order}, 2, true, true},
		"too long":     {[]string{order + strings.Repeat("a", 1<<20)}, maxRequests, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			d, requests := mockAzure(t, promptShields(t))
			v, err := d.Screen(t.Context(), c.texts)
			if err != nil || confident(v) != c.attack || v.Complete != c.whole || requests.Load() != c.requests {
				t.Errorf("%d requests, %+v, error %v", requests.Load(), v, err)
			}
		})
	}
}

func TestAzureFailure(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"refused":     reply(http.StatusUnauthorized, mockKey),
		"redirected":  reply(http.StatusTemporaryRedirect, ""),
		"not JSON":    reply(http.StatusOK, mockKey),
		"no analysis": reply(http.StatusOK, `{}`),
		"short":       reply(http.StatusOK, `{"documentsAnalysis":[]}`),
		"no verdict":  reply(http.StatusOK, `{"documentsAnalysis":[{}]}`),
		"not HTTP": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, mockKey+"\r\n\r\n")
				conn.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, requests := mockAzure(t, handler)
			v, err := d.Screen(t.Context(), []string{harmless})
			if err == nil || strings.Contains(err.Error(), mockKey) || v.Complete || requests.Load() != 1 {
				t.Errorf("%d requests, %+v, error %v", requests.Load(), v, err)
			}
		})
	}
}

func TestAzureCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d, _ := mockAzure(t, promptShields(t))
	if v, err := d.Screen(ctx, []string{harmless}); v.Complete || err != nil {
		t.Errorf("whole = %v, error = %v", v.Complete, err)
	}
}

// Nothing is sent: the constructor only parses.
func TestAzureSettings(t *testing.T) {
	for _, c := range [][2]string{
		{"http://shield.invalid", mockKey},
		{"https://" + mockKey + "@shield.invalid", mockKey},
		{mockKey, "https://shield.invalid"},
		{"https://shield.invalid", ""},
		{"https://shield.invalid", mockKey + "\nx"},
	} {
		if _, err := Azure(c[0], c[1]); err == nil || strings.Contains(err.Error(), mockKey) {
			t.Errorf("Azure(%q, %q): error %v", c[0], c[1], err)
		}
	}
}
