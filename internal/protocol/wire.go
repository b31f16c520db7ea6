package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"bridle.dev/bridle/internal/record"
)

// PathPrefix and a method's name make the path of a call, whose JSON goes on the socket or in a POST. Within a
// version, fields and methods are only ever added, so that a manager serves the runners of earlier releases.
const PathPrefix = "/v1/"

// MaxRequestBytes bounds the JSON of one call.
const MaxRequestBytes = 80 << 20

// LargeCall is the size over which a pod's calls are served one at a time.
const LargeCall = 256 << 10

// The statuses that answer a call. After any other the client pauses and repeats it.
const (
	StatusDone = http.StatusOK
	// StatusAgain ends a call that has blocked for long enough. The client repeats it at once.
	StatusAgain  = http.StatusAccepted
	StatusFenced = http.StatusConflict
	// StatusRefused comes with a record.Error.
	StatusRefused = http.StatusUnprocessableEntity
)

// ErrUnauthenticated is what the status 401 means.
var ErrUnauthenticated = errors.New("the token is not bound to a pod and to the audience " + Audience)

// TooLarge is the refusal of a call over MaxRequestBytes.
func TooLarge() *record.Error {
	return record.Errorf(record.CodeValidation,
		"a result is too large to record: the limit is %d MiB; keep large data in workspace files", MaxRequestBytes>>20)
}

type request[In any] struct {
	Attempt Attempt `json:"attempt,omitzero"`
	Body    In      `json:"body"`
}

type nothing struct{}

// method ties a name on the wire to a method of Backend, for both ends.
type method[In, Out any] struct {
	name   string
	invoke func(Service, context.Context, Attempt, In) (Out, error)
}

func command[In any](name string, invoke func(Service, context.Context, Attempt, In) error) method[In, nothing] {
	return method[In, nothing]{name, func(b Service, ctx context.Context, attempt Attempt, in In) (nothing, error) {
		return nothing{}, invoke(b, ctx, attempt, in)
	}}
}

var (
	methodRenew = command("renew", func(b Service, ctx context.Context, attempt Attempt, _ nothing) error {
		return b.Renew(ctx, attempt)
	})
	methodAppend  = command("append", Service.Append)
	methodEnd     = command("end", Service.End)
	methodAnswers = method[int64, []record.Entry]{"answers", Service.Answers}
	methodSkill   = method[string, []byte]{"skill", Service.Skill}
	methodCollect = command("collect", Service.Collect)
	methodMemory  = method[MemoryRequest, MemoryReply]{"memory", Service.Memory}
	methodAcquire = command("acquire", Service.Acquire)
	methodSettle  = command("settle", Service.Settle)
)

// Handler decodes one call, makes it on a Backend and encodes the answer.
type Handler func(ctx context.Context, backend Service, body []byte) ([]byte, error)

// Handlers returns the server's half of each method, by its path.
func Handlers() map[string]Handler {
	handlers := map[string]Handler{PathPrefix + next: serveNext, PathPrefix + putPart: servePutPart, GetPartPath: serveGetPart}
	for _, m := range []interface{ register(map[string]Handler) }{
		methodRenew, methodAppend, methodEnd, methodSkill, methodCollect, methodMemory, methodAcquire, methodSettle,
		methodJournal, methodAnswers, methodPutSkill, methodAwaitTurn, methodReportModel, methodRefreshSecrets, methodUploadedFiles,
	} {
		m.register(handlers)
	}
	return handlers
}

func (m method[In, Out]) register(handlers map[string]Handler) {
	handlers[PathPrefix+m.name] = func(ctx context.Context, backend Service, body []byte) ([]byte, error) {
		var in request[In]
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, unreadable(m.name, err)
		}
		out, err := m.invoke(backend, ctx, in.Attempt, in.Body)
		if err != nil {
			return nil, err
		}
		return record.Marshal(out)
	}
}

func unreadable(name string, err error) error {
	return record.Errorf(record.CodeValidation, "the gateway can't read the %s call: %v", name, err)
}
