package proxy

import "time"

func (o *Options) SetServerTimeout(d time.Duration) { o.serverTimeout = d }

func (o *Options) SetAnchorInterval(d time.Duration) { o.anchorInterval = d }
