package toolserver

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"bridle.dev/bridle/internal/record"
)

// On the socket, each side sends frames: four bytes of length, then JSON. A
// connection carries one call at a time, and closing it cancels that call, so
// nothing outlives a runner that is killed. After the answer to a Spawn, the
// client's bytes are the process's input and the server's frames are chunks.
const (
	maxFrameBytes = 32 << 20
	// MaxKeepBytes is the largest Exec.KeepBytes whose answer fits a frame.
	MaxKeepBytes = 8 << 20

	// stopGrace is how long a spawned process has after its input is closed, and again after SIGTERM.
	stopGrace = time.Second
)

type call struct {
	// To names the server that the client means. A command can replace its own
	// container's socket with a link to another's, which has Secrets or a network.
	To      string   `json:"to"`
	Request *Request `json:"request,omitempty"`
	Spawn   *Command `json:"spawn,omitempty"`
	// Hello asks only for Response.NoLoopback.
	Hello bool `json:"hello,omitempty"`
	// Channel names the channel that this connection becomes.
	Channel string `json:"channel,omitempty"`
	// Isolated asks for what Client.Isolate describes.
	Isolated bool `json:"isolated,omitempty"`
}

// chunk is some of a spawned process's output, or its end.
type chunk struct {
	Stdout []byte `json:"stdout,omitempty"`
	Exit   *Exit  `json:"exit,omitempty"`
}

// serverName is that of the socket's directory, which is its container's.
func serverName(socket string) string { return filepath.Base(filepath.Dir(socket)) }

var errBadFrame = errors.New("not a message of the tool server's protocol")

func encodeFrame[T any](message *T) ([]byte, error) {
	frame := bytes.NewBuffer(make([]byte, 4, 512))
	if err := record.WriteLine(frame, message); err != nil {
		return nil, err
	}
	if frame.Len()-4 > maxFrameBytes {
		return nil, fmt.Errorf("the message is larger than %d bytes", maxFrameBytes)
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-4))
	return frame.Bytes(), nil
}

func writeFrame[T any](w io.Writer, message *T) error {
	frame, err := encodeFrame(message)
	if err == nil {
		_, err = w.Write(frame)
	}
	return err
}

// maxFrameValues bounds what a frame decodes to: "{}," is three bytes on the socket and fifty in memory.
const maxFrameValues = 200_000

func readFrame[T any](r io.Reader) (*T, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxFrameBytes {
		return nil, errBadFrame
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	var message T
	if tooManyValues(body) || json.Unmarshal(body, &message) != nil {
		return nil, errBadFrame
	}
	return &message, nil
}

func tooManyValues(body []byte) bool {
	if bytes.Count(body, []byte{','}) < maxFrameValues {
		return false
	}
	values, quoted := 0, false
	for i := 0; i < len(body); i++ {
		switch b := body[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case b == ',' && !quoted:
			values++
		}
	}
	return values >= maxFrameValues
}
