package mcpserver_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// gate is a session whose requests wait, each in the way that its method names, for the request "open".
type gate struct {
	opened  chan struct{}
	trigger mcpserver.Trigger
}

func (*gate) Notify(wire.Message) {}

func (*gate) Close() {}

func (g *gate) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	finish := func() (wire.Object, *wire.Error) {
		select {
		case <-g.opened:
		case <-r.Context().Done():
		}
		return wire.Object{}, nil
	}
	switch r.Method {
	case "open":
		close(g.opened)
		g.trigger.FireInline()
	case "watch-context":
		return finish()
	case "ignore-context":
		<-g.opened
	case "await":
		return r.Await(&g.trigger, finish)
	}
	return wire.Object{}, nil
}

// serve pipelines messages, and returns the ids of the responses and how long those took.
func serve(ctx context.Context, messages ...string) (ids []string, took time.Duration) {
	var out strings.Builder
	start := time.Now()
	mcpserver.ServeStdio(ctx, strings.NewReader(strings.Join(messages, "\n")), &out,
		func(*mcpserver.Peer) mcpserver.Session { return &gate{opened: make(chan struct{})} })
	for _, match := range regexp.MustCompile(`"id":(\d+)`).FindAllStringSubmatch(out.String(), -1) {
		ids = append(ids, match[1])
	}
	return ids, time.Since(start)
}

func request(id int, method string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q}`, id, method)
}

func TestAWaitingRequestDoesNotStopTheNext(t *testing.T) {
	for method, want := range map[string]time.Duration{"watch-context": 0, "await": 0, "ignore-context": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ids, took := serve(t.Context(), request(1, method), request(2, "open"))
			if len(ids) != 2 || took != want {
				t.Errorf("%s: got the responses %v after %v, want two after %v", method, ids, took, want)
			}
		})
	}
}

func TestAWaitingRequestCanBeCancelled(t *testing.T) {
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	for _, method := range []string{"watch-context", "await"} {
		synctest.Test(t, func(t *testing.T) {
			if ids, took := serve(t.Context(), request(1, method), cancel); len(ids) != 0 || took != 0 {
				t.Errorf("%s: got the responses %v after %v, want none at once", method, ids, took)
			}
		})
	}
}

func TestRequestsThatDoNotWaitKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids, _ := serve(t.Context(), request(1, "ping"), request(2, "ping"), request(3, "ping"))
		if got := strings.Join(ids, " "); got != "1 2 3" {
			t.Errorf("got the responses %s, want 1 2 3", got)
		}
	})
}
