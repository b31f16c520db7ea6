package provider

import (
	"bytes"
	"io"
	"net/http"
	"slices"
)

// smallBody is the size up to which a body's parts are joined. net/http sends a bytes.Reader in one packet with the headers.
const smallBody = 32 << 10

// setBody gives the request a body that is the parts in order, and that a redirect or a retry can read again.
func setBody(request *http.Request, parts [][]byte) {
	for _, part := range parts {
		request.ContentLength += int64(len(part))
	}
	open := func() io.Reader { return &partsReader{rest: parts} }
	if request.ContentLength <= smallBody {
		joined := slices.Concat(parts...)
		open = func() io.Reader { return bytes.NewReader(joined) }
	}
	request.Body = io.NopCloser(open())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(open()), nil }
}

// partsReader is net.Buffers, except that it leaves the list as it is.
type partsReader struct {
	part []byte
	rest [][]byte
}

func (r *partsReader) Read(into []byte) (filled int, _ error) {
	for filled < len(into) {
		if len(r.part) == 0 {
			if len(r.rest) == 0 {
				return filled, io.EOF
			}
			r.part, r.rest = r.rest[0], r.rest[1:]
		}
		copied := copy(into[filled:], r.part)
		r.part, filled = r.part[copied:], filled+copied
	}
	return filled, nil
}
