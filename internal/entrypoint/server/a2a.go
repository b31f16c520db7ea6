package server

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/entrypoint"
	"bridle.dev/bridle/internal/record"
)

const (
	defaultTaskPage = 50
	maxTaskPage     = 100
)

// a2aAgent is one definition as an A2A agent, for one request. A context is a session, and a task is a Run.
type a2aAgent struct {
	*site
	noPush
	request    request
	definition entrypoint.Definition
}

func (s *site) a2a(r request) error {
	definition, err := s.catalog.Definition("", r.PathValue("name"))
	if err != nil {
		return err
	}
	return r.replay(a2asrv.NewJSONRPCHandler(&a2aAgent{site: s, request: r, definition: definition}, a2asrv.WithTransportKeepAlive(keepAlive)))
}

// SendMessage implements a2asrv.RequestHandler.
func (a *a2aAgent) SendMessage(ctx context.Context, send *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	opened, err := a.begin(ctx, send, false)
	if err != nil {
		return nil, a.translate(ctx, err)
	}
	until := entrypoint.UntilQuestion
	if send.Config != nil && send.Config.ReturnImmediately {
		until = entrypoint.UntilNow
	}
	run, err := a.follow(ctx, a.request.caller, opened.Accepted, until, nil)
	if err != nil {
		return nil, a.translate(ctx, err)
	}
	return taskOf(run), nil
}

// SendStreamingMessage implements a2asrv.RequestHandler.
func (a *a2aAgent) SendStreamingMessage(ctx context.Context, send *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	opened, err := a.begin(ctx, send, true)
	return a.events(ctx, opened, err)
}

// SubscribeToTask implements a2asrv.RequestHandler.
func (a *a2aAgent) SubscribeToTask(ctx context.Context, subscribe *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	run, err := a.run(ctx, subscribe.ID)
	if err == nil && run.Phase.Finished() {
		err = a2a.NewError(a2a.ErrUnsupportedOperation, "the task has ended; get it with GetTask")
	}
	if err != nil {
		return a.events(ctx, opening{}, err)
	}
	return a.events(ctx, opening{entrypoint.Accepted{ID: run.ID}, taskOf(run)}, nil)
}

// GetTask implements a2asrv.RequestHandler.
func (a *a2aAgent) GetTask(ctx context.Context, get *a2a.GetTaskRequest) (*a2a.Task, error) {
	run, err := a.run(ctx, get.ID)
	if err != nil {
		return nil, a.translate(ctx, err)
	}
	return taskOf(run), nil
}

// CancelTask implements a2asrv.RequestHandler.
func (a *a2aAgent) CancelTask(ctx context.Context, cancel *a2a.CancelTaskRequest) (*a2a.Task, error) {
	run, err := a.run(ctx, cancel.ID)
	if err == nil && !run.Phase.Finished() {
		if _, err = ask(ctx, a.request.caller, a.Core.Cancel, run.ID); err == nil {
			run, err = a.follow(ctx, a.request.caller, entrypoint.Accepted{ID: run.ID}, entrypoint.UntilEnd, nil)
		}
	}
	switch {
	case err != nil:
		return nil, a.translate(ctx, err)
	case run.Phase != v1alpha1.RunCancelled:
		return nil, a2a.ErrTaskNotCancelable
	default:
		return taskOf(run), nil
	}
}

// ListTasks implements a2asrv.RequestHandler. Its page token is the number of Runs to pass over.
func (a *a2aAgent) ListTasks(ctx context.Context, list *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	next, err := strconv.Atoi(cmp.Or(list.PageToken, "0"))
	if err != nil || next < 0 || list.PageSize < 0 || list.PageSize > maxTaskPage {
		return nil, a2a.NewError(a2a.ErrInvalidParams, "pageToken must come from an earlier page, and pageSize be at most 100")
	}
	if list.StatusTimestampAfter != nil {
		return nil, a2a.NewError(a2a.ErrUnsupportedOperation, "tasks can't be filtered by statusTimestampAfter")
	}
	ids, err := ask(ctx, a.request.caller, a.Core.List, entrypoint.Filter{Definition: a.definition.Name, Session: list.ContextID})
	if err != nil {
		return nil, a.translate(ctx, err)
	}
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, TotalSize: len(ids), PageSize: cmp.Or(list.PageSize, defaultTaskPage)}
	for ; next < len(ids) && len(page.Tasks) < page.PageSize; next++ {
		run, err := a.look(ctx, a.request.caller, ids[next])
		if err != nil {
			return nil, a.translate(ctx, err)
		}
		task := taskOf(run)
		if !list.IncludeArtifacts {
			task.Artifacts = nil
		}
		if list.Status == a2a.TaskStateUnspecified || list.Status == task.Status.State {
			page.Tasks = append(page.Tasks, task)
		}
	}
	if next < len(ids) {
		page.NextPageToken = strconv.Itoa(next)
	}
	return page, nil
}

// run finds only the Runs of this definition.
func (a *a2aAgent) run(ctx context.Context, id a2a.TaskID) (*entrypoint.Run, error) {
	run, err := a.look(ctx, a.request.caller, string(id))
	if err == nil && run.Agent+run.Workflow != a.definition.Name {
		return nil, a2a.ErrTaskNotFound
	}
	return run, err
}

// begin starts a Run, or answers the question of the task that the message names.
func (a *a2aAgent) begin(ctx context.Context, send *a2a.SendMessageRequest, stream bool) (none opening, err error) {
	message := send.Message
	switch {
	case message == nil || message.ID == "" || len(message.Parts) == 0:
		return none, a2a.NewError(a2a.ErrInvalidParams, "a message needs a messageId and parts")
	case send.Config != nil && send.Config.PushConfig != nil:
		return none, a2a.ErrPushNotificationNotSupported
	}
	content, err := contentOf(message)
	if err != nil {
		return none, err
	}
	if message.TaskID != "" {
		return a.reply(ctx, message, content)
	}

	// A message that is sent again has the same id, and so finds its Run and its context.
	key := digest([]byte(message.ID))
	start := entrypoint.Start{Kind: a.definition.Kind, Name: a.definition.Name, Key: "a2a:" + key, Remember: true, Stream: stream}
	start.Request = entrypoint.Request{Input: content.data, Session: cmp.Or(message.ContextID, key[:32]), Attachments: content.files}
	if content.data == nil {
		if start.Request.Input, err = inputOf(a.definition, content.text); err != nil {
			return none, err
		}
	}
	accepted, err := ask(ctx, a.request.caller, a.Core.Start, start)
	return openingOf(accepted, start.Request.Session, v1alpha1.RunPending), err
}

func (a *a2aAgent) reply(ctx context.Context, message *a2a.Message, content messageContent) (none opening, _ error) {
	run, err := a.run(ctx, message.TaskID)
	switch {
	case err != nil:
		return none, err
	case message.ContextID != "" && message.ContextID != run.Session:
		return none, a2a.NewError(a2a.ErrInvalidParams, "the task belongs to another context")
	case len(run.Questions) == 0:
		return none, a2a.NewError(a2a.ErrUnsupportedOperation, "the task asks nothing; leave out taskId to start another in its context")
	case len(content.files) > 0:
		return none, a2a.NewError(a2a.ErrUnsupportedContentType, "the answer to a question is text or data")
	}
	answer := entrypoint.Answer{ID: run.Questions[0].ID, Value: content.data}
	if content.data == nil {
		answer.Text = &content.text
	}
	accepted, err := ask(ctx, a.request.caller, a.Core.Answer, entrypoint.Answers{Run: run.ID, Answers: []entrypoint.Answer{answer}})
	return openingOf(accepted, run.Session, v1alpha1.RunRunning), err
}

type messageContent struct {
	text  string
	data  json.RawMessage
	files []entrypoint.Upload
}

func contentOf(message *a2a.Message) (content messageContent, err error) {
	var texts []string
	values := 0
	for _, part := range message.Parts {
		if part == nil {
			return content, a2a.NewError(a2a.ErrInvalidParams, "a part is null")
		}
		switch given := part.Content.(type) {
		case a2a.Text:
			texts = append(texts, string(given))
		case a2a.Raw:
			content.files = append(content.files, uploadOf(record.Media{MediaType: part.MediaType, Name: part.Filename, Data: given}))
		case a2a.Data:
			values++
			if content.data, err = record.Marshal(given.Value); err != nil {
				return content, err
			}
		default:
			return content, a2a.NewError(a2a.ErrUnsupportedContentType, "send a file's bytes; nothing is fetched from a URL")
		}
	}
	if values > 1 || values == 1 && len(texts) > 0 {
		return content, a2a.NewError(a2a.ErrInvalidParams, "the input is either text or one data part")
	}
	content.text = strings.Join(texts, "\n")
	return content, nil
}

// translate gives a refusal the code that A2A has for it.
func (a *a2aAgent) translate(ctx context.Context, err error) error {
	if a2a.ErrorReason(err) != a2a.ErrorReason(a2a.ErrInternalError) {
		return err
	}
	switch refusal := a.refusalOf(ctx, err); refusal.Status {
	case http.StatusNotFound, http.StatusGone:
		return a2a.ErrTaskNotFound
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return a2a.NewError(a2a.ErrInvalidParams, refusal.Error())
	default:
		return a2a.NewError(a2a.ErrServerError, refusal.Error())
	}
}
