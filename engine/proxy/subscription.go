package proxy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// listChange describes a notification that a list has changed.
type listChange struct {
	capability string
	kinds      []surface.Kind
}

// filterKey returns the key by which a modern subscription asks for the notification.
func (l listChange) filterKey() string { return l.capability + "ListChanged" }

var (
	listChanges = map[string]listChange{
		notifyToolsChanged:                   {"tools", []surface.Kind{surface.Tools}},
		"notifications/prompts/list_changed": {"prompts", []surface.Kind{surface.Prompts}},
		"notifications/resources/list_changed": {
			"resources", []surface.Kind{surface.Resources, surface.ResourceTemplates},
		},
	}
	allListChanges = slices.Sorted(maps.Keys(listChanges))
)

// resourceFilterKey is the key by which a modern subscription names resources.
const resourceFilterKey = "resourceSubscriptions"

// subscriber is a legacy client, or one subscription of a modern one. session.mu guards it.
type subscriber struct {
	lists []string                // the keys of listChanges that it wants
	uris  []string                // of the resources that it watches
	send  func(wire.Message) bool // never waits
}

// announceListChange tells the subscribers that a list has changed. The caller holds s.mu.
func (s *session) announceListChange(notification string) {
	for _, sub := range s.subscribers {
		if slices.Contains(sub.lists, notification) {
			if listChanges[notification].capability == "resources" {
				s.unlistedChanges++
			}
			sub.send(wire.Message{Method: notification})
		}
	}
}

// announceResourceUpdate passes on the news about a resource, or a part of one, that is watched at the server u.
func (s *session) announceResourceUpdate(u *upstream, m wire.Message) {
	m.Params = withMeta(m.Params, m.Params.Object("_meta").Without(wire.MetaSubscription))
	updated := m.Params.Text("uri")
	covers := func(uri string) bool { return s.watches[uri].upstream == u && strings.HasPrefix(updated, uri) }

	var recipients []*subscriber
	hasServerText := false // the notification says more than a URI that the client gave
	s.mu.Lock()
	for _, sub := range s.subscribers {
		if !slices.ContainsFunc(sub.uris, covers) {
			continue
		}
		recipients = append(recipients, sub)
		if m.Params.Len() > 1 || !slices.Contains(sub.uris, updated) {
			hasServerText = true
		}
	}
	s.mu.Unlock()

	if hasServerText {
		if refusal := s.labelMessage(u, m, nil); refusal != nil {
			return
		}
	}
	for _, sub := range recipients {
		sub.send(m)
	}
}

// listen serves a modern client's subscription, until it is cancelled.
func (s *session) listen(r *mcpserver.Request) (wire.Object, *wire.Error) {
	filter := r.Params.Object("notifications")
	var uris []string
	var err error
	if filter.Has(resourceFilterKey) {
		err = json.Unmarshal(filter.Get(resourceFilterKey), &uris)
	}
	if err != nil || !filter.IsObject() {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "notifications must be a filter")
	}
	s.checkedTable(r)

	queue := fifo.New[wire.Message](wire.MaxMessage)
	sub := &subscriber{send: func(m wire.Message) bool { return queue.Put(m, m.Size()) }}
	granted := emptyObject()
	for _, notification := range allListChanges {
		if key := listChanges[notification].filterKey(); isTrue(filter, key) {
			sub.lists = append(sub.lists, notification)
			granted = granted.With(key, filter.Get(key))
		}
	}
	s.addSubscriber(sub)
	defer s.removeSubscriber(sub)
	var watched []string
	for _, uri := range uris {
		err := s.watchResource(r, sub, uri)
		if err == nil {
			watched = append(watched, uri)
		}
	}
	if len(watched) > 0 {
		granted = granted.With(resourceFilterKey, wire.Marshal(watched).Bytes())
	}

	acknowledgement := wire.Message{
		Method: notifyAcknowledged, Params: wire.Object{}.With("notifications", granted.Bytes()),
	}
	s.streamSubscription(r, acknowledgement, queue)
	return withSubscriptionID(r, markComplete(r, wire.Object{})), nil
}

// streamSubscription sends a first message and then those in a queue, until the client cancels or leaves.
func (s *session) streamSubscription(r *mcpserver.Request, first wire.Message, queue *fifo.Queue[wire.Message]) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := context.AfterFunc(s.peer.InputContext(), cancel)
	defer stop()
	m := first
	for {
		m.Params = withSubscriptionID(r, m.Params)
		sent := r.Send(m)
		if !sent {
			return
		}
		var err error
		m, err = queue.Take(ctx)
		if err != nil {
			return
		}
	}
}

func withSubscriptionID(r *mcpserver.Request, o wire.Object) wire.Object {
	return withMeta(o, o.Object("_meta").With(wire.MetaSubscription, r.ID))
}

func (s *session) addSubscriber(sub *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, sub)
}

func (s *session) removeSubscriber(sub *subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = slices.DeleteFunc(s.subscribers, func(other *subscriber) bool { return other == sub })
	for len(sub.uris) > 0 {
		s.unwatchLocked(sub, sub.uris[0])
	}
}

// subscribeToListChanges subscribes to a modern server's list_changed notifications,
// which such a server sends only then. It waits a moment for the subscription to begin.
func (c *connection) subscribeToListChanges() {
	var filter wire.Object
	for _, notification := range allListChanges {
		if list := listChanges[notification]; isTrue(c.capability(list.capability), "listChanged") {
			filter = filter.With(list.filterKey(), []byte("true"))
		}
	}
	if !c.modern() || !filter.Present() {
		return
	}
	attempted := make(chan struct{}, 1)
	c.upstream.session.spawn(func() { c.keepSubscribed(filter, attempted) })
	select {
	case <-attempted:
	case <-time.After(time.Second):
	}
}

// keepSubscribed subscribes again whenever a subscription to list changes ends, for as long
// as the connection lasts. It signals attempted when a subscription has begun or failed.
func (c *connection) keepSubscribed(filter wire.Object, attempted chan<- struct{}) {
	backoff := time.Second
	for {
		began := time.Now()
		acknowledged := false
		_ = c.holdSubscription(c.ctx, filter, func() { // the periodic rechecks do not depend on it
			acknowledged = true
			signal(attempted)
		})
		signal(attempted)
		if time.Since(began) > maxBackoff {
			backoff = time.Second
		}
		slept := delay.Sleep(c.ctx, backoff)
		if !slept {
			return
		}
		if acknowledged { // a change may have gone unannounced meanwhile
			c.upstream.invalidate()
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// holdSubscription keeps a subscription at a modern server until either side ends it.
func (c *connection) holdSubscription(ctx context.Context, filter wire.Object, onAcknowledged func()) error {
	params := wire.Object{}.With("notifications", filter.Bytes()).With("_meta", c.link.Meta().Bytes())
	call := c.send(nil, wire.Message{Method: "subscriptions/listen", Params: params})
	defer call.close("the subscription has ended")
	for {
		event, err := call.events.Take(ctx)
		switch {
		case err != nil:
			return err
		case event.message.Method == notifyAcknowledged:
			onAcknowledged()
		case event.message.Error != nil:
			return event.message.Error
		case event.isFinal(), event.message.Method == notifyCancelled:
			return event.err
		}
	}
}
