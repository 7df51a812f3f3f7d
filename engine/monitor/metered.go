package monitor

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// metered bounds all that one probe of a stranger's server reads.
type metered struct {
	http.RoundTripper
	read atomic.Int64
}

const maxRead = 4 << 20

var errTooMuch = fmt.Errorf("it has sent more than the limit of %d MiB", maxRead>>20)

func (m *metered) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := m.RoundTripper.RoundTrip(r)
	if err == nil {
		resp.Body = meteredBody{resp.Body, &m.read}
	}
	return resp, err
}

type meteredBody struct {
	io.ReadCloser
	read *atomic.Int64
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.read.Add(int64(n)) > maxRead {
		return 0, errTooMuch
	}
	return n, err
}
