package monitor

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
)

func TestLoopbackTakesAllowPrivate(t *testing.T) {
	f := newField(t)
	site, other := httptest.NewServer(f), httptest.NewServer(f)
	defer site.Close()
	defer other.Close()
	f.Gap, f.opts.Gap, f.opts.Rate, f.opts.transport = 0, 0, 1000, nil
	f.Set("/moves", ecosystem.Server{Redirect: other.URL + "/inner"})
	f.registry.Publish(registrytest.At("com.example/local", "1.0.0", site.URL+"/a",
		strings.Replace(site.URL, "127.0.0.1", "localhost", 1)+"/b", site.URL+"/moves"))
	f.sync(t)
	f.opts.Progress = func(p Progress) {
		if !f.opts.AllowPrivate && (p.Err == nil || !strings.Contains(p.Err.Error(), "--allow-private")) {
			t.Errorf("%s: %v", p.URL, p.Err)
		}
	}
	want(t, "the outcomes", f.sweep(t).Outcomes, map[Outcome]int{Failed: 3})
	want(t, "the requests", len(f.Requests()), 0)
	f.opts.AllowPrivate = true
	want(t, "the outcomes when it is allowed", f.sweep(t).Outcomes, map[Outcome]int{New: 2, Failed: 1})
	want(t, "the probes that followed the redirect", len(f.Probes("/inner")), 0)
}
