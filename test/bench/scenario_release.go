package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"bridle.dev/bridle/test/scripted"
)

func init() { scenarios["release"] = release }

// release times the CLI's start and an agent's round beside the last release. Both come from --local, which has the same runner and store.
func release(ctx context.Context, l *lab) (rows []row, err error) {
	if l.releasedCLI == "" {
		return nil, errors.New("--released-cli is not set; run this through make bench")
	}
	host, err := l.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, host.stop()) }()
	model := &roundModel{}
	host.Handle("/v1/", model)
	t := trial{sandbox: "{}", agent: "builtinTools: [read]", run: "files: [{path: page.txt, content: " + strings.Repeat("x", 1024) + "}]"}
	manifests := documents(t.definitions(host), t.runManifest("it", ""))

	command := func(program string, arguments ...string) (time.Duration, error) {
		start := time.Now()
		err := l.command(ctx, manifests, program, arguments...)
		return time.Since(start), err
	}
	run := func(program string, rounds int) (time.Duration, error) {
		model.reset(rounds)
		state, err := os.MkdirTemp(host.dir, "state")
		if err != nil {
			return 0, err
		}
		return command(program, "run", "--local", "--state-dir", state, "--filename=-")
	}
	round := func(rounds int) func(string) (time.Duration, error) {
		return func(program string) (time.Duration, error) {
			_, err := run(program, rounds)
			return model.meanRound(), err
		}
	}
	for _, work := range []struct {
		what    string
		samples int
		time    func(program string) (time.Duration, error)
	}{
		{"`kubectl bridle run --help`", l.fraction(3), func(program string) (time.Duration, error) { return command(program, "run", "--help") }},
		{"`lint`", l.fraction(3), func(program string) (time.Duration, error) { return command(program, "lint", "--filename=-") }},
		{"`run --local` with one model call", l.fraction(3), func(program string) (time.Duration, error) { return run(program, 0) }},
		{"A round in a Run of 16", l.fraction(1), round(16)},
		{"A round in a Run of 160", l.fraction(10), round(160)},
	} {
		took := map[string][]time.Duration{}
		programs := []string{cli, l.releasedCLI}
		for range work.samples {
			// Neither is always first.
			slices.Reverse(programs)
			for _, program := range programs {
				one, err := work.time(program)
				if err != nil {
					return nil, err
				}
				took[program] = append(took[program], one)
			}
		}
		rows = append(rows, timed(work.what, median(took[cli])).beside(timed("The last release", median(took[l.releasedCLI]))).target(1))
	}
	return rows, nil
}

// roundModel has one client at a time read a file in every round, and adds up the time from each
// reply to the next request. Its own time, which grows with the conversation, is left out.
type roundModel struct {
	mu      sync.Mutex
	length  int
	replied time.Time
	spent   time.Duration
}

// reset sets the number of rounds in the next Run.
func (m *roundModel) reset(length int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.length, m.spent = length, 0
}

func (m *roundModel) meanRound() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent / time.Duration(m.length)
}

func (m *roundModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	scripted.New(func(request *scripted.Request) scripted.Reply {
		switch {
		case request.Round == 0:
		case len(request.Results) != 1 || len(request.Results[0].Text) < 1024:
			return scripted.Fail(http.StatusBadRequest, "the tool did not return the file")
		default:
			m.spent += arrived.Sub(m.replied)
		}
		if request.Round < m.length {
			return scripted.Call("read", `{"path":"page.txt"}`)
		}
		return scripted.Text("done")
	}).ServeHTTP(w, r)
	m.replied = time.Now()
}
