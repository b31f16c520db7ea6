package server

import (
	"context"
	"errors"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/entrypoint"
	"bridle.dev/bridle/internal/record"
)

// outputArtifact is a task's one artifact.
const outputArtifact = "output"

var taskStates = map[v1alpha1.RunPhase]a2a.TaskState{
	v1alpha1.RunPending: a2a.TaskStateSubmitted, v1alpha1.RunQueued: a2a.TaskStateSubmitted,
	v1alpha1.RunRunning: a2a.TaskStateWorking, v1alpha1.RunWaiting: a2a.TaskStateWorking,
	v1alpha1.RunSucceeded: a2a.TaskStateCompleted, v1alpha1.RunFailed: a2a.TaskStateFailed, v1alpha1.RunCancelled: a2a.TaskStateCanceled,
}

func taskOf(run *entrypoint.Run) *a2a.Task {
	task := &a2a.Task{ID: a2a.TaskID(run.ID), ContextID: run.Session, Status: a2a.TaskStatus{State: taskStates[run.Phase]}}
	switch {
	case run.Error != nil:
		task.Status.Message = agentSays(task, string(run.Error.Code)+": "+run.Error.Message)
	case len(run.Questions) > 0:
		task.Status = a2a.TaskStatus{State: a2a.TaskStateInputRequired, Message: agentSays(task, questionText(run.Questions[0]))}
	case len(run.Output) > 0:
		part := a2a.NewDataPart(run.Output)
		if run.Output[0] == '"' {
			part = a2a.NewTextPart(record.AsText(run.Output))
		}
		task.Artifacts = []*a2a.Artifact{{ID: outputArtifact, Parts: a2a.ContentParts{part}}}
	}
	return task
}

func agentSays(task *a2a.Task, text string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart(text))
}

// opening is where a stream begins, and the task that it shows first.
type opening struct {
	entrypoint.Accepted
	task *a2a.Task
}

// openingOf shows the task as the message left it. A quick Run may have ended since, and its client still expects updates.
func openingOf(accepted entrypoint.Accepted, session string, phase v1alpha1.RunPhase) opening {
	return opening{accepted, taskOf(&entrypoint.Run{ID: accepted.ID, Session: session, Phase: phase})}
}

var errStopped = errors.New("the client has stopped reading")

// events gives the task, its updates, and last its output and its state. It gives only the failure, if there is one.
func (a *a2aAgent) events(ctx context.Context, opened opening, failure error) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if failure == nil {
			failure = a.emit(ctx, opened, func(event a2a.Event) error {
				if !yield(event, nil) {
					return errStopped
				}
				return nil
			})
		}
		if failure != nil && !errors.Is(failure, errStopped) {
			yield(nil, a.translate(ctx, failure))
		}
	}
}

func (a *a2aAgent) emit(ctx context.Context, opened opening, emit func(a2a.Event) error) error {
	task := opened.task
	if err := emit(task); err != nil {
		return err
	}
	var streamID string
	run, err := a.follow(ctx, a.request.caller, opened.Accepted, entrypoint.UntilQuestion, func(events []entrypoint.Event) (err error) {
		for _, event := range events {
			if delta, ok := answerDelta(event); ok && a.definition.GivesText {
				// The first piece of a new reply replaces the draft.
				update := a2a.NewArtifactUpdateEvent(task, outputArtifact, a2a.NewTextPart(delta.Delta))
				update.Append, streamID = delta.StreamID == streamID, delta.StreamID
				err = emit(update)
			} else if message := progressOf(event); message != "" {
				err = emit(a2a.NewStatusUpdateEvent(task, a2a.TaskStateWorking, agentSays(task, message)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	task = taskOf(run)
	for _, artifact := range task.Artifacts {
		if err := emit(&a2a.TaskArtifactUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Artifact: artifact, LastChunk: true}); err != nil {
			return err
		}
	}
	return emit(a2a.NewStatusUpdateEvent(task, task.Status.State, task.Status.Message))
}
