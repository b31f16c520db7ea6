package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

func init() { scenarios["steps"] = steps }

// engine runs the workflows "sequence" and "parallel", which call the tool a number of times.
type engine struct {
	name string
	run  func(ctx context.Context, workflow string, count int) error
	// settle, if set, follows each sample and isn't timed.
	settle func(context.Context) error
}

// steps times durable steps, each of which is one HTTP call with a side effect, in Bridle and in two engines.
func steps(ctx context.Context, l *lab) (_ []row, err error) {
	host, err := l.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, host.stop()) }()
	declared, coded, err := l.serveSteps(ctx, host)
	if err != nil {
		return nil, err
	}
	var others []engine
	if l.peers {
		peers, failure := l.hostPeers(ctx, host)
		if failure != nil {
			return nil, failure
		}
		defer func() { err = errors.Join(err, peers.stop(ctx)) }()
		if others, err = peers.startEngines(ctx); err != nil {
			return nil, err
		}
	}

	// The longest comes first, so that Node.js has compiled its hot paths before the shortest is timed.
	long, err := timeEngines(ctx, host, append([]engine{declared, coded}, others...), "sequence", 1000, l.fraction(20))
	if err != nil {
		return nil, err
	}
	engines := append([]engine{declared}, others...)
	wide, err := timeEngines(ctx, host, engines, "parallel", 200, l.samples)
	if err != nil {
		return nil, err
	}
	short, err := timeEngines(ctx, host, engines, "sequence", 10, l.samples)
	if err != nil {
		return nil, err
	}
	rows := []row{
		contest("10 durable steps", short[0], short[1:]).target(1.0 / 2),
		contest("1,000 steps in sequence", long[0], long[2:]).target(1.0 / 2),
		contest("1,000 steps from Python", long[1], long[2:]).target(2.0 / 3),
		contest("200 steps at once", wide[0], wide[1:]).target(1.0 / 3),
	}
	if err := l.withFloor(ctx, host, func(f *floor) error {
		for _, each := range []struct {
			of      row
			work    bareRun
			samples int
		}{
			{rows[0], bareRun{calls: 10}, l.samples}, {rows[1], bareRun{calls: 1000}, l.fraction(20)}, {rows[3], bareRun{calls: 200, together: true}, l.fraction(5)},
		} {
			measured, err := f.latency(ctx, each.work, each.samples, 1, pause)
			if rows = append(rows, measured.floorOf(each.of)); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for _, work := range []struct {
		what, workflow string
		count, runs    int
	}{
		{"A Run of 10 steps", "sequence", 10, l.samples}, {"A Run of 1,000 steps", "sequence", 1000, l.fraction(30)},
		{"A Run of 200 steps at once", "parallel", 200, l.fraction(5)},
	} {
		measured, err := profile(work.what, work.runs, func() (err error) {
			for i := 0; i < work.runs && err == nil; i++ {
				err = declared.run(ctx, work.workflow, work.count)
			}
			return err
		})
		if rows = append(rows, measured); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// serveSteps returns Bridle twice: with steps in YAML on a shared pod, and with a code step, which needs a pod of its own.
func (l *lab) serveSteps(ctx context.Context, host *services) (declared, coded engine, _ error) {
	const each = `harness: shared, result: done, steps: [{name: pay, forEach: "${lists.range(input)}", parallelism: %d, tool: pay, input: {amount: "${item}"}}]`
	const program = "#!/usr/bin/env python3\nimport bridle\nfor n in range(bridle.input()): bridle.tool('pay', {'amount': n})"
	const count = "inputSchema: {type: integer}"
	tool := fmt.Sprintf(payTool, host.URL)
	if err := l.apply(ctx, documents(
		object("Harness", "shared", tool, "sandbox: "+sharedSandbox),
		object("Harness", "code", tool, "sandbox: {exec: true}"),
		object("Workflow", "sequence", count, fmt.Sprintf(each, 1)),
		object("Workflow", "parallel", count, fmt.Sprintf(each, 200)),
		object("Workflow", "code", count, fmt.Sprintf(`harness: code, result: done, steps: [{name: main, input: "${input}", code: {tools: [pay], source: %q}}]`, program)),
		entrypointOf("workflows: [sequence, parallel, code]"),
	)); err != nil {
		return declared, coded, err
	}
	address, err := l.awaitEntrypoint(ctx)
	if err != nil {
		return declared, coded, err
	}
	declared = engine{name: "Bridle", run: func(ctx context.Context, workflow string, count int) error {
		_, err := post(ctx, address+"/v1/workflows/"+workflow+"/runs", fmt.Sprintf(`{"input": %d}`, count), "output", "done")
		return err
	}}
	coded = engine{name: "Bridle", run: func(ctx context.Context, _ string, count int) error { return declared.run(ctx, "code", count) }}
	// The code step's pod is replaced after each Run, which must disturb nobody's sample.
	settle := func(ctx context.Context) error {
		_, err := l.awaitIdle(ctx, 2)
		return err
	}
	coded.settle = settle
	return declared, coded, settle(ctx)
}

func (p *peerHost) startEngines(ctx context.Context) ([]engine, error) {
	restate, err := p.startRestate(ctx)
	if err != nil {
		return nil, err
	}
	database, err := p.newDatabase(ctx)
	if err != nil {
		return nil, err
	}
	dbos, err := p.startScript(ctx, "dbos.ts", database)
	at := func(name, url string) engine {
		return engine{name: name, run: func(ctx context.Context, workflow string, count int) error {
			_, err := post(ctx, url+"/steps/"+workflow, fmt.Sprint(count), "@this", "done")
			return err
		}}
	}
	return []engine{at("Restate", restate), at("DBOS", dbos)}, err
}

// timeEngines gives each engine's median, after a fifth as many runs that aren't timed. The engines take turns.
func timeEngines(ctx context.Context, host *services, engines []engine, workflow string, count, samples int) ([]row, error) {
	took := make([][]time.Duration, len(engines))
	for sample := -max(samples/5, 1); sample < samples; sample++ {
		for i, e := range engines {
			time.Sleep(pause)
			before, start := host.payments.Load(), time.Now()
			if err := e.run(ctx, workflow, count); err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
			if sample >= 0 {
				took[i] = append(took[i], time.Since(start))
			}
			if calls := host.payments.Load() - before; calls != int64(count) {
				return nil, fmt.Errorf("%s called the tool %d times in a %s of %d", e.name, calls, workflow, count)
			}
			if e.settle != nil {
				if err := e.settle(ctx); err != nil {
					return nil, err
				}
			}
		}
	}
	rows := make([]row, len(engines))
	for i, e := range engines {
		rows[i] = timed(e.name, median(took[i]))
	}
	return rows, nil
}
