package proxy

import "time"

func (o *Options) SetPatience(d time.Duration) { o.patience = d }

func (o *Options) SetAnchor(d time.Duration) { o.anchor = d }
