package call

import (
	"context"
	"encoding/json"
	"time"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
	"bridle.dev/bridle/internal/runner/tool"
	"bridle.dev/bridle/internal/schema"
)

// Ask suspends until a person has answered, and returns the answer. If nobody does, the error is OPERATION_TIMEOUT.
// It fills in the question's ID and Expires. Without an AnswerSchema, the answer is a string.
func (c *Calls) Ask(ctx context.Context, key record.Key, question record.Question) (json.RawMessage, error) {
	question.AnswerSchema = schema.OrString(question.AnswerSchema)
	question.ID = c.digest(8, key, []byte("\x00question"), []byte(question.Question), compact(question.AnswerSchema))
	key = key.Child("question", question.ID)
	if entry, found := c.Journal.Recorded(record.QuestionAnswered, key); found {
		answer, err := journal.Decode[record.Answer](entry)
		return answer.Value, err
	}
	asked, err := request(ctx, c, record.Entry{Type: record.QuestionAsked, Key: key}, func(expires time.Time) record.Question {
		question.Expires = expires
		return question
	})
	if err != nil {
		return nil, err
	}
	return nil, c.awaitPerson(ctx, record.Wait{Key: key, Until: asked.Expires, Question: &asked})
}

// awaitAnswer does the waiting for the built-in tool ask. The call then goes the way of any other, with the answer as its result.
func (t *toolCall) awaitAnswer(ctx context.Context) error {
	if t.called.Kind != tool.KindBuiltin || t.Name != string(v1alpha1.BuiltinAsk) {
		return nil
	}
	var input struct {
		Question string   `json:"question"`
		Choices  []string `json:"choices"`
	}
	if err := json.Unmarshal(t.call.Input, &input); err != nil {
		return record.Errorf(record.CodeValidation, "the input of tool %q is invalid: %v", t.Name, err)
	}
	question := record.Question{Question: input.Question, Choices: input.Choices}
	if len(input.Choices) > 0 {
		question.AnswerSchema, _ = record.Marshal(struct { // Strings always encode.
			Type string   `json:"type"`
			Enum []string `json:"enum"`
		}{"string", input.Choices})
	}
	answer, err := t.Ask(ctx, t.key, question)
	if err != nil {
		return err
	}
	answered := *t.called
	answered.Run = func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{ToolResult: record.ToolResult{Output: compact(answer)}}, nil
	}
	t.called = &answered
	return nil
}
