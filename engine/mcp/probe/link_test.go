package probe_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

func TestRereadingsDoNotAddUpToALimit(t *testing.T) {
	t.Parallel()
	launch := streamable(t, `{"tools":[{"name":"large","x":[`+strings.Repeat("true,", 500_000)+`true]}]}`)
	client := probe.Client{Handle: func(*wire.Conn, wire.Message) {}, OnListChanged: func(string) {}}
	link, err := target(t, launch).Attach(t.Context(), probe.Options{}, client)
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	for range 8 {
		if _, err := link.Reread(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
