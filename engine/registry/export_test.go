package registry

// Synced reports whether a sync has run to its end.
func (c *Catalogue) Synced() (bool, error) {
	last, err := c.checkpoint()
	return !last.Synced.IsZero(), err
}

func (c *Catalogue) Path() string { return c.file.Path }

var ErrFormat = errFormat
