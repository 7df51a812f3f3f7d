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
	if time.Sleep(s.delay); s.exit >= 0 {
		return s.exit
	}
	var client session
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		r := s.receive(lines.Bytes())
		if r.Method == s.fatal && s.fatal != "" || s.ramble(context.Background(), os.Stdout, r, func() {}) {
			return 1
		}
		if r.Method == "server/discover" && (s.discover == "die" || s.discover == "wedge") {
			fmt.Fprintln(os.Stderr, "unknown method server/discover")
			if s.hang = true; s.discover == "die" {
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
