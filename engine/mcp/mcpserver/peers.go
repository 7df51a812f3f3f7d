package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Each peer may hold processes, so their number is bounded and idle ones end.
const (
	maxPeers = 32 // of one agent
	maxIdle  = time.Hour
)

// key holds the agent, so that a session id is of no use to another.
type key struct{ agent, session string }

func newKey(agent string) key { return key{agent, rand.Text()} }

// peers are the clients of an HTTP server.
type peers struct {
	ctx     context.Context
	open    OpenSession
	closing sync.WaitGroup

	mu   sync.Mutex
	live map[key]*visitor
}

type visitor struct {
	*Peer
	requests int
	lastSeen time.Time
	expiry   *time.Timer
}

func newPeers(ctx context.Context, open OpenSession) *peers {
	return &peers{ctx: ctx, open: open, live: map[key]*visitor{}}
}

// enter returns a peer, which is not idle until done is called.
func (ps *peers) enter(k key, create bool) (_ *Peer, done func(), err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	v := ps.live[k]
	if v == nil || v.ctx.Err() != nil {
		if !create || ps.ctx.Err() != nil {
			return nil, nil, errors.New("the session has ended: send initialize again")
		}
		if v, err = ps.add(k); err != nil {
			return nil, nil, err
		}
	}
	v.requests++
	v.expiry.Stop()
	return v.Peer, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if v.requests--; v.requests == 0 && v.ctx.Err() == nil {
			v.lastSeen = time.Now()
			v.expiry.Reset(maxIdle)
		}
	}, nil
}

// add ends the agent's peer that has been idle longest, if it has too many.
func (ps *peers) add(k key) (*visitor, error) {
	var idlest *visitor
	count := 0
	for other, v := range ps.live {
		if other.agent != k.agent || v.ctx.Err() != nil {
			continue
		}
		if count++; v.requests == 0 && (idlest == nil || v.lastSeen.Before(idlest.lastSeen)) {
			idlest = v
		}
	}
	if count >= maxPeers {
		if idlest == nil {
			return nil, fmt.Errorf("the limit of %d sessions are in use", maxPeers)
		}
		idlest.end()
	}
	v := &visitor{Peer: newPeer(ps.ctx, k.agent, ps.open)}
	v.expiry, ps.live[k] = time.AfterFunc(maxIdle, v.end), v
	ps.closing.Go(func() {
		<-v.ctx.Done()
		v.expiry.Stop()
		v.close()
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if ps.live[k] == v {
			delete(ps.live, k)
		}
	})
	return v, nil
}

// wait returns when the context has ended and every peer is closed.
func (ps *peers) wait() {
	<-ps.ctx.Done()
	ps.mu.Lock()   // an enter that is under way may still add one
	ps.mu.Unlock() //nolint:staticcheck // the wait is the point
	ps.closing.Wait()
}
