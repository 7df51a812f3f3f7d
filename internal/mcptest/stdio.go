package mcptest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"syscall"
	"time"
)

// Main runs the server on the standard streams, as os.Args say, and exits.
func Main() {
	s, err := newServer(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	syscall.Exit(s.serveStdio()) // under the race detector, os.Exit waits for a second
}

func (s *server) serveStdio() (status int) {
	appendLine(s.touch, "started")
	if s.stderr != "" {
		fmt.Fprintln(os.Stderr, os.ExpandEnv(s.stderr))
	}
	if s.banner != "" {
		fmt.Println(s.banner)
	}
	time.Sleep(s.delay)
	if s.exit >= 0 {
		return s.exit
	}
	var client session
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		r := s.receive(lines.Bytes())
		if r.Method == s.fatal && s.fatal != "" {
			return 1
		}
		if text, ok := s.endlessText(r); ok {
			s.writeEndlessly(context.Background(), os.Stdout, text, func() {})
			return 1
		}
		if r.Method == "server/discover" && (s.discover == "die" || s.discover == "wedge") {
			fmt.Fprintln(os.Stderr, "unknown method server/discover")
			s.hang = true
			if s.discover == "die" {
				return 1
			}
		}
		for _, message := range s.answer(&client, r) {
			fmt.Println(message)
		}
	}
	if s.hang {
		time.Sleep(10 * time.Minute)
	}
	return 0
}
