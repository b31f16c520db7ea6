package agent_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/local"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/agent"
	"bridle.dev/bridle/internal/runner/call"
	"bridle.dev/bridle/internal/runner/host"
	"bridle.dev/bridle/internal/runner/journal"
	"bridle.dev/bridle/internal/runner/tool"
	"bridle.dev/bridle/test/fixture"
)

// reader runs, in local mode on a SQLite file, an agent that calls a tool with a 1 KiB result in each round.
type reader struct {
	state       *local.State
	definitions string
	runs        int
}

// newReader's model only counts requests, since parsing them would cost more than all that is measured.
func newReader(b *testing.B, rounds int, toolName string) *reader {
	var requests atomic.Int64
	page := strings.Repeat("x", 1024)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/page" {
			_, _ = io.WriteString(w, page)
			return
		}
		message := `"content":"Done."`
		if n := requests.Add(1) % int64(rounds+1); n != 0 {
			message = fmt.Sprintf(`"tool_calls":[{"id":"call_%d","type":"function","function":{"name":%q,"arguments":"{\"path\":\"page\"}"}}]`, n, toolName)
		}
		_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant",%s}}],"usage":{"prompt_tokens":9000,"completion_tokens":9}}`, message)
	}))
	b.Cleanup(server.Close)
	state, err := local.Open(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = state.Close() })
	return &reader{state: state, definitions: fmt.Sprintf(`
kind: Harness
metadata: {name: bank}
spec:
  models: [{name: fast, provider: OpenAI, model: m, baseURL: %[1]s}]
  tools: [{name: post, http: {url: %[1]s/page}}]
---
%[2]s`, server.URL, teller("builtinTools: [read]", "tools: [post]", fmt.Sprint("maxIterations: ", rounds+1)))}
}

func (r *reader) run(b *testing.B) *v1alpha1.Run {
	b.StopTimer()
	r.runs++
	set := fixture.Load(r.definitions, fmt.Sprintf("kind: Run\nmetadata: {name: run-%d}\nspec: {agent: teller, input: Go, files: [{path: page, content: %s}]}", r.runs, strings.Repeat("x", 1024)))
	b.StartTimer()
	runs, err := r.state.Execute(b.Context(), set.Runs, local.Options{Manifests: set})
	if err != nil || runs[0].Status.Phase != v1alpha1.RunSucceeded {
		b.Fatal(err, runs)
	}
	return runs[0]
}

// BenchmarkRound includes the start and the end of the Run. With post, each round waits for a commit.
func BenchmarkRound(b *testing.B) {
	for _, toolName := range []string{"read", "post"} {
		for _, rounds := range []int{16, 160} {
			b.Run(fmt.Sprint(toolName, "/", rounds), func(b *testing.B) {
				r := newReader(b, rounds, toolName)
				for b.Loop() {
					r.run(b)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*rounds), "µs/round")
			})
		}
	}
}

// BenchmarkReplay1000Rounds includes loading the journal from the store.
func BenchmarkReplay1000Rounds(b *testing.B) {
	r := newReader(b, 999, "read")
	uid, pinned := string(r.run(b).UID), fixture.Plan(r.definitions)
	for b.Loop() {
		entries, err := r.state.Store.Journal(b.Context(), uid, 0)
		if err != nil {
			b.Fatal(err)
		}
		assignment := &protocol.Assignment{Task: newTask("Go"), Journal: entries}
		j := journal.Open(b.Context(), entries, func(context.Context, protocol.Batch) error { return nil }, func(entry record.Entry) {
			b.Errorf("replay added %s %s", entry.Type, entry.Key)
		})
		tools := tool.New(tool.Config{Harness: &pinned.Harness, Task: &assignment.Task})
		calls := call.New(host.New(host.Config{Plan: pinned, Assignment: assignment}), j, tools)
		result, err := agent.New(calls).Run(b.Context(), agent.Invocation{Agent: assignment.Task.Agent, Input: assignment.Task.Input})
		if err != nil || string(result.Output) != `"Done."` {
			b.Fatal(err, string(result.Output))
		}
	}
}
