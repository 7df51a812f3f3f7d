// Package control reaches the proxies that this user is running, through Unix sockets in the state directory.
// The agent has no MCP method that leads here.
//
// A proxy calls [Serve]. A hook or an operator's command finds sockets with [Group], and uses [Call] on each.
// A connection carries one JSON request and one JSON reply.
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
	timeout    = 5 * time.Second // to connect, to send, and to receive
	maxMessage = 64 << 20
)

const socketsDir = "live"

// Serve answers requests on a new socket in a group, each in its own goroutine. stop closes the socket, and waits for
// the answers that are under way.
func Serve[Request, Reply any](
	ctx context.Context, stateDir state.Dir, group string, answer func(Request) Reply,
) (stop func(), _ error) {
	dir, err := stateDir.Path(socketsDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	listener, err := listen(ctx, dir, group)
	if errors.Is(err, syscall.EINVAL) {
		return nil, fmt.Errorf("%s is too long a path for a socket: set SENTINEL_STATE_DIR to a shorter one", dir)
	}
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // such as a passing lack of descriptors
				time.Sleep(100 * time.Millisecond)
				continue
			}
			serving.Go(func() { serveConn(conn, answer) })
		}
	})
	return func() {
		listener.Close()
		serving.Wait()
	}, nil
}

func serveConn[Request, Reply any](conn net.Conn, answer func(Request) Reply) {
	defer conn.Close()
	var request Request
	if err := receive(conn, &request); err != nil {
		return
	}
	_ = send(conn, answer(request)) // the caller sees that it got no reply
}

// listen removes the sockets of killed proxies, and then makes a new one. A live socket also refuses connections
// between its bind and its listen, so both steps happen under a file lock.
func listen(ctx context.Context, dir, group string) (net.Listener, error) {
	unlock, err := state.Lock(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	entries, _ := os.ReadDir(dir) // what cannot be removed now is removed next time
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type()&os.ModeSocket != 0 && isStale(ctx, path) {
			_ = os.Remove(path)
		}
	}
	return new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, group+"."+rand.Text()[:8]))
}

// isStale reports whether no process listens at a socket.
func isStale(ctx context.Context, path string) bool {
	const refusedOnWindows = syscall.Errno(10061)
	conn, err := dial(ctx, path)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows)
}

// Socket is where one proxy listens.
type Socket string

// Group returns the sockets of a group, or all sockets if the name is empty.
func Group(stateDir state.Dir, name string) ([]Socket, error) {
	dir, err := stateDir.Path(socketsDir)
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // it is missing if no proxy has run yet
	var sockets []Socket
	for _, entry := range entries {
		if file := entry.Name(); name == "" || file == name+filepath.Ext(file) {
			sockets = append(sockets, Socket(filepath.Join(dir, file)))
		}
	}
	return sockets, nil
}

// ErrGone reports a socket whose proxy has ended.
var ErrGone = errors.New("the proxy has ended")

// Call sends a request and returns the reply.
func Call[Reply, Request any](ctx context.Context, to Socket, request Request) (Reply, error) {
	var reply Reply
	conn, err := dial(ctx, string(to))
	if err != nil {
		return reply, ErrGone
	}
	defer conn.Close()
	err = send(conn, request)
	if err == nil {
		err = receive(conn, &reply)
	}
	if errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) {
		return reply, ErrGone // the proxy ended during the call
	}
	return reply, err
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	return dialer.DialContext(ctx, "unix", path)
}

func send(conn net.Conn, message any) error {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	return json.MarshalWrite(conn, message, jsontext.AllowInvalidUTF8(true))
}

func receive(conn net.Conn, message any) error {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	return json.UnmarshalDecode(jsontext.NewDecoder(io.LimitReader(conn, maxMessage)), message)
}
