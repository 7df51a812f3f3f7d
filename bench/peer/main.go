// Peer is the server of the benchmarks, and each of their baselines. It is a
// program of its own so that it starts faster than what it is compared with.
//
//	peer serve legacy|modern DELAY | relay COMMAND... | record FILE COMMAND... | hash FILE... | weigh COMMAND...
package main

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/gowebpki/jcs"
)

func main() {
	err := errors.ErrUnsupported
	switch args := os.Args[2:]; os.Args[1] {
	case "serve":
		delay, _ := time.ParseDuration(args[1])
		time.Sleep(delay)
		err = serve(args[0] == "modern")
	case "relay":
		err = relay(exec.Command(args[0], args[1:]...), nil) //nolint:noctx // it is the benchmark's own
	case "record":
		err = record(args[0], exec.Command(args[1], args[2:]...)) //nolint:noctx // as above
	case "hash":
		err = hash(args)
	case "weigh":
		err = weigh(exec.Command(args[0], args[1:]...)) //nolint:noctx // as above
	}
	if err != nil && !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

// newLines returns a reader in which ReadSlice finds room for any line.
func newLines(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, 2<<20) }

// relay is the baseline. It copies whole lines to and from a server, and neither parses nor allocates.
func relay(server *exec.Cmd, before func(request []byte) error) error {
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return err
	}
	go copyLines(in, os.Stdin, before)
	copyLines(os.Stdout, out, nil)
	return server.Wait()
}

// record is a relay that makes the proxy's system calls before a request leaves, and does none
// of its other work: it looks at two files for a change, and appends a hashed line to a journal.
func record(path string, server *exec.Cmd) error {
	journal, err := os.Create(path)
	if err != nil {
		return err
	}
	defer journal.Close()
	return relay(server, func(request []byte) error {
		_, lock := os.Stat(path)
		_, score := os.Stat(path)
		_, err := fmt.Fprintf(journal, "%x %s", sha256.Sum256(request), request)
		return errors.Join(lock, score, err)
	})
}

func copyLines(to io.WriteCloser, from io.Reader, before func([]byte) error) {
	defer to.Close()
	for lines := newLines(from); ; {
		line, err := lines.ReadSlice('\n')
		if err == nil && before != nil {
			err = before(line)
		}
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil {
			return
		}
	}
}

// hash is the least that a tool which locks definitions can do.
func hash(files []string) error {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			text, err = jcs.Transform(text)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%x\n", sha256.Sum256(text))
	}
	return nil
}
