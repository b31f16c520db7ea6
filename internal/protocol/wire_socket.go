package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// SocketPath is where a pod opens the WebSocket that carries its small calls, any number at a time.
// A message costs both ends a fraction of what an HTTP request does, and every side effect waits for one.
const SocketPath = PathPrefix + "socket"

// FitsSocket reports whether a call may use the socket. The others take turns at the gateway, each as a request of its own.
func FitsSocket(path string, size int) bool {
	return size <= LargeCall && path != GetPartPath && path != JournalPath
}

// SocketCall is a pod's message. Without a Path, it cancels the call of that ID.
type SocketCall struct {
	ID    uint64
	Path  string
	Token string
	Body  []byte
}

// SocketAnswer is the gateway's message. Its Status is the one that a request would get.
type SocketAnswer struct {
	ID     uint64
	Status int
	Body   []byte
}

const (
	idBytes     = 8
	statusBytes = 2
)

var (
	errMessage = errors.New("a message on the socket is cut short")
	newline    = []byte("\n")
)

// Encode returns the ID, a line each for the path and the token, and the body.
func (c SocketCall) Encode() []byte {
	return slices.Concat(binary.BigEndian.AppendUint64(nil, c.ID), []byte(c.Path), newline, []byte(c.Token), newline, c.Body)
}

// DecodeSocketCall undoes Encode.
func DecodeSocketCall(message []byte) (SocketCall, error) {
	parts := bytes.SplitN(message[min(idBytes, len(message)):], newline, 3)
	if len(parts) < 3 {
		return SocketCall{}, errMessage
	}
	return SocketCall{ID: binary.BigEndian.Uint64(message), Path: string(parts[0]), Token: string(parts[1]), Body: parts[2]}, nil
}

// Head returns the ID and the status, which come before the body. That may be too large to copy.
func (a SocketAnswer) Head() []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(nil, a.ID), uint16(a.Status))
}

// DecodeSocketAnswer reads a Head and a body.
func DecodeSocketAnswer(message []byte) (SocketAnswer, error) {
	if len(message) < idBytes+statusBytes {
		return SocketAnswer{}, errMessage
	}
	return SocketAnswer{
		ID: binary.BigEndian.Uint64(message), Status: int(binary.BigEndian.Uint16(message[idBytes:])), Body: message[idBytes+statusBytes:],
	}, nil
}
