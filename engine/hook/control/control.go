// Package control reaches the proxies that this user is running, through
// sockets in the state directory. The agent has no MCP method that leads here.
package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/state"
)

const (
	patience   = 5 * time.Second
	maxMessage = 64 << 20
)

const socketsDir = "live"

// Serve answers requests under a group's name until stop is called.
func Serve[Request, Reply any](ctx context.Context, stateDir state.Dir, group string, answer func(Request) Reply) (stop func(), _ error) {
	dir, err := stateDir.Path(socketsDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	listener, err := listen(ctx, dir, group)
	if errors.Is(err, syscall.EINVAL) {
		err = fmt.Errorf("%s is too long a path for a socket: set SENTINEL_STATE_DIR to a shorter one", dir)
	}
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); !errors.Is(err, net.ErrClosed); conn, err = listener.Accept() {
			if err != nil { // such as a passing lack of descriptors
				time.Sleep(100 * time.Millisecond)
				continue
			}
			serving.Go(func() {
				defer conn.Close()
				var request Request
				if receive(conn, &request) == nil {
					_ = send(conn, answer(request)) // the caller sees that it got none
				}
			})
		}
	})
	return func() {
		listener.Close()
		serving.Wait()
	}, nil
}

// listen first removes the sockets of killed proxies. A socket also refuses connections between its bind and its
// listen, so processes take turns at both steps.
func listen(ctx context.Context, dir, group string) (net.Listener, error) {
	end, err := state.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer end()
	entries, _ := os.ReadDir(dir) // what cannot be removed now is removed next time
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type()&os.ModeSocket != 0 && refuses(ctx, path) {
			_ = os.Remove(path)
		}
	}
	return new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, group+"."+rand.Text()[:8]))
}

// refuses reports whether no process listens at a socket.
func refuses(ctx context.Context, path string) bool {
	const refusedOnWindows = syscall.Errno(10061)
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "unix", path)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows)
}

// Socket is where one proxy listens.
type Socket string

// Group returns the sockets of a group, or of all if its name is empty.
func Group(stateDir state.Dir, name string) (sockets []Socket, _ error) {
	dir, err := stateDir.Path(socketsDir)
	entries, _ := os.ReadDir(dir) // no proxy has run yet
	for _, entry := range entries {
		if file := entry.Name(); name == "" || file == name+filepath.Ext(file) {
			sockets = append(sockets, Socket(filepath.Join(dir, file)))
		}
	}
	return sockets, err
}

// ErrGone reports a socket whose proxy has ended.
var ErrGone = errors.New("the proxy has ended")

// Call sends a request and returns the reply.
func Call[Reply, Request any](ctx context.Context, to Socket, request Request) (reply Reply, _ error) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "unix", string(to))
	if err != nil {
		return reply, ErrGone
	}
	defer conn.Close()
	if err = send(conn, request); err == nil {
		err = receive(conn, &reply)
	}
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) { // it ended meanwhile
		err = ErrGone
	}
	return reply, err
}

func send[T any](conn net.Conn, message T) error {
	return errors.Join(conn.SetDeadline(time.Now().Add(patience)), json.MarshalWrite(conn, message, jsontext.AllowInvalidUTF8(true)))
}

func receive[T any](conn net.Conn, message *T) error {
	return errors.Join(conn.SetDeadline(time.Now().Add(patience)), json.UnmarshalDecode(jsontext.NewDecoder(io.LimitReader(conn, maxMessage)), message))
}
