package conversation

import "slices"

// A client may have several conversations at once, and name one in some requests but not in others.
// What such another request reads may be for any of them.

func (c *clientFile) remember(id string) {
	const maxOthers = 64
	c.Others = append(slices.DeleteFunc(c.Others, func(other string) bool { return other == id }), id)
	c.Others = c.Others[max(0, len(c.Others)-maxOthers):]
}

// Join records that a client has named a conversation in a call. If no hook of the client has ever reported one,
// nothing says when the conversation began, so it gets the taint of the requests that have named none.
func (s *Store) Join(client Process, named Ref) error {
	return s.locked(func() error {
		c, err := s.readClient(client.name, Ref{})
		if err != nil || slices.Contains(c.Others, named.ID) {
			return err
		}
		if c.ID == client.name {
			if err := s.shareTaint([]string{c.ID}, []string{named.ID}); err != nil {
				return err
			}
		}
		c.remember(named.ID)
		return s.writeClient(client.name, c)
	})
}

// Pool taints all the conversations of a client if any is tainted. Call it before a request
// that names no conversation is decided, and again before its result is passed on.
func (s *Store) Pool(client Process) error {
	return s.locked(func() error {
		c, err := s.readClient(client.name, Ref{})
		if err != nil {
			return err
		}
		all := append([]string{c.ID}, c.Others...)
		return s.shareTaint(all, all)
	})
}

// shareTaint gives the first taint of some conversations to others. It needs the store's lock held.
func (s *Store) shareTaint(from, to []string) error {
	var found State
	for _, id := range slices.Concat(from, to) {
		log := s.Log(Ref{ID: id})
		err := log.load()
		if err == nil && slices.Contains(from, id) {
			found.AddTaint(log.state.Taint)
		}
		if err == nil && slices.Contains(to, id) {
			err = log.write(Taints(found.Taint))
		}
		log.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
