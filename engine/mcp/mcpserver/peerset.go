package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Each peer may hold processes, so their number is bounded and idle ones end.
const (
	maxPeersPerAgent = 32
	idleTimeout      = time.Hour
)

// peerKey names an HTTP peer. It holds the agent, so that a session id is of no use to another agent.
type peerKey struct {
	agent   string
	session string // empty in the modern era
}

// peerSet holds the clients of an HTTP server.
type peerSet struct {
	ctx     context.Context
	open    OpenSession
	closers sync.WaitGroup // one goroutine for each peer

	mu    sync.Mutex
	peers map[peerKey]*trackedPeer
}

// trackedPeer is a peer and how idle it is. peerSet.mu guards it.
type trackedPeer struct {
	peer      *Peer
	requests  int // that are open
	idleSince time.Time
	expiry    *time.Timer
}

func (t *trackedPeer) ended() bool { return t.peer.ctx.Err() != nil }

func newPeerSet(ctx context.Context, open OpenSession) *peerSet {
	return &peerSet{ctx: ctx, open: open, peers: map[peerKey]*trackedPeer{}}
}

// acquire returns the peer of a key, which does not count as idle until release is called.
func (ps *peerSet) acquire(key peerKey, create bool) (_ *Peer, release func(), err error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	t := ps.peers[key]
	if t == nil || t.ended() {
		if !create || ps.ctx.Err() != nil {
			return nil, nil, errors.New("the session has ended: send initialize again")
		}
		if err := ps.makeRoom(key.agent); err != nil {
			return nil, nil, err
		}
		t = ps.add(key)
	}
	t.requests++
	t.expiry.Stop()
	return t.peer, func() { ps.release(t) }, nil
}

func (ps *peerSet) release(t *trackedPeer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	t.requests--
	if t.requests == 0 && !t.ended() {
		t.idleSince = time.Now()
		t.expiry.Reset(idleTimeout)
	}
}

// makeRoom ends the agent's peer that has been idle longest, if the agent is at its limit. The caller holds ps.mu.
func (ps *peerSet) makeRoom(agent string) error {
	var oldest *trackedPeer
	count := 0
	for key, t := range ps.peers {
		if key.agent != agent || t.ended() {
			continue
		}
		count++
		if t.requests == 0 && (oldest == nil || t.idleSince.Before(oldest.idleSince)) {
			oldest = t
		}
	}
	if count < maxPeersPerAgent {
		return nil
	}
	if oldest == nil {
		return fmt.Errorf("the limit of %d sessions are in use", maxPeersPerAgent)
	}
	oldest.peer.cancel()
	return nil
}

// add opens a peer, and starts the goroutine that closes it when its context ends. The caller holds ps.mu.
func (ps *peerSet) add(key peerKey) *trackedPeer {
	peer := newPeer(ps.ctx, key.agent, ps.open)
	t := &trackedPeer{peer: peer, expiry: time.AfterFunc(idleTimeout, peer.cancel)}
	ps.peers[key] = t
	ps.closers.Go(func() {
		<-peer.ctx.Done()
		t.expiry.Stop()
		peer.close()
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if ps.peers[key] == t {
			delete(ps.peers, key)
		}
	})
	return t
}

// wait returns when the context has ended and every peer is closed.
func (ps *peerSet) wait() {
	<-ps.ctx.Done()
	ps.mu.Lock()   // an acquire that is under way may still add a peer
	ps.mu.Unlock() //nolint:staticcheck // the wait is the point
	ps.closers.Wait()
}
