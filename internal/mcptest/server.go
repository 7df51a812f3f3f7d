// Package mcptest is a fake MCP server for tests. It serves the bytes of a
// surface file, however malformed their content, and misbehaves on request.
// It shares no code with the client that it tests.
//
//	fakeserver [flags] SURFACE.json
//
// The file is read again for every request, so a test can change a live server.
package mcptest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// server is the fake server. Its fields hold the flags of the same names, which newServer describes.
type server struct {
	era, discover, cursor string
	version, then, log    string
	face, fatal           string
	endless               string
	pace                  time.Duration
	page                  int
	replies               map[string]string
	notify, ask, strict   bool
	hang                  bool

	touch, stderr, banner string
	exit                  int
	delay                 time.Duration

	token  string
	stream bool

	mu   sync.Mutex
	file string
}

func newServer(args []string) (*server, error) {
	s := &server{era: "both", replies: map[string]string{}}
	flags := flag.NewFlagSet("fakeserver", flag.ContinueOnError)
	choice := func(value *string, name, usage string, choices ...string) {
		flags.Func(name, usage, func(text string) error {
			*value = text
			if !slices.Contains(choices, text) {
				return fmt.Errorf("want one of %q", choices)
			}
			return nil
		})
	}
	choice(&s.era, "era", "speak modern, legacy or both (the default)", "modern", "legacy", "both")
	choice(&s.discover, "discover", "ignore server/discover, die of it, or wedge: complain and never answer again",
		"ignore", "die", "wedge")
	choice(&s.cursor, "cursor", `empty: the second page is at ""; `+
		`last: the last page gives "", which leads to the first; repeat: lists never end`,
		"empty", "last", "repeat")
	flags.IntVar(&s.page, "page", 0, "list `N` items a page")
	flags.StringVar(&s.version, "version", "2025-11-25", "answer initialize with this `revision`")
	flags.StringVar(&s.then, "then", "", "during the first tools/list, announce a change and switch to this `file`")
	flags.StringVar(&s.face, "face", "", "`TEXT=FILE`: once a message holds this text, switch to this file")
	flags.StringVar(&s.log, "log", "", "append each message received to `file`")
	flags.BoolVar(&s.notify, "notify", false, "send notifications before every reply")
	flags.BoolVar(&s.ask, "ask", false, "send ping, roots/list and sampling/createMessage before every tools/list")
	flags.BoolVar(&s.strict, "strict", false, "refuse initialize after server/discover")
	flags.BoolVar(&s.hang, "hang", false, "answer nothing, and stay after the input closes")
	flags.StringVar(&s.endless, "endless", "",
		"`METHOD=TEXT`: in place of an answer, write this for ever; \\n ends a line")
	flags.DurationVar(&s.pace, "pace", 0, "with -endless, pause this long after each write")
	const replyUsage = "`METHOD=TEXT`: answer with this whole message, in which $ID is the request's id"
	flags.Func("reply", replyUsage, func(text string) error {
		method, message, _ := strings.Cut(text, "=")
		s.replies[method] = message
		return nil
	})

	flags.StringVar(&s.touch, "touch", "", "stdio: create `file` on start, and add a line on each later one")
	flags.StringVar(&s.stderr, "stderr", "", "stdio: write `text` there on start, with $VARIABLES expanded")
	flags.StringVar(&s.fatal, "fatal", "", "stdio: exit on this `method`")
	flags.StringVar(&s.banner, "banner", "", "stdio: write `text` to stdout on start")
	flags.IntVar(&s.exit, "exit", -1, "stdio: exit at once with this `status`; needs no surface file")
	flags.DurationVar(&s.delay, "delay", 0, "stdio: take this long to start")

	flags.StringVar(&s.token, "token", "", "HTTP: answer 401 without this bearer `token`")
	flags.BoolVar(&s.stream, "stream", false, "HTTP: answer with event streams")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	s.file = flags.Arg(0)
	if flags.NArg() > 1 || s.file == "" && s.exit < 0 && !s.hang {
		return nil, errors.New("usage: fakeserver [flags] SURFACE.json")
	}
	return s, nil
}

// endlessText returns the text of -endless, and reports whether that flag applies to r.
func (s *server) endlessText(r request) (string, bool) {
	text, ok := strings.CutPrefix(s.endless, r.Method+"=")
	return strings.ReplaceAll(text, `\n`, "\n"), ok
}

// writeEndlessly writes text again and again, until w fails or ctx ends.
func (s *server) writeEndlessly(ctx context.Context, w io.Writer, text string, flush func()) {
	if s.pace == 0 {
		text = strings.Repeat(text, 1000)
	}
	for {
		if _, err := io.WriteString(w, text); err != nil {
			return
		}
		flush()
		select {
		case <-time.After(s.pace):
		case <-ctx.Done():
			return
		}
	}
}

func appendLine(file, line string) {
	if file == "" {
		return
	}
	f, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(err)
	_, err = f.WriteString(line + "\n")
	must(errors.Join(err, f.Close()))
}

// must ends the server over a mistake in the test's own set-up.
func must(err error) {
	if err != nil {
		panic("fakeserver: " + err.Error())
	}
}
