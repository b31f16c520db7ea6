package main

import (
	"context"
	"time"
)

func init() {
	scenarios["cold"], scenarios["cold-burst"], scenarios["default-burst"] = cold, coldBurst, defaultBurst
}

// cold times one Run at a time on a new pod, without and with a tools container.
func cold(ctx context.Context, l *lab) (rows []row, _ error) {
	if err := l.need(ctx, emptyPod); err != nil {
		return nil, err
	}
	for _, kind := range []struct{ what, sandbox string }{{"A cold Run", "{warm: 0}"}, {"A cold Run with a tools container", "{warm: 0, exec: true}"}} {
		measured, err := l.measure(ctx, kind.what, func(ctx context.Context, l *lab) ([]row, error) {
			t, err := l.timeRuns(ctx, kind.sandbox, l.fraction(5), 1, 0)
			if err != nil {
				return nil, err
			}
			return []row{timed(kind.what, median(t.succeeded)).beside(l.figure(emptyPod)).target(1.1)}, nil
		})
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	rows[0] = rows[0].inManual()
	return rows, nil
}

// coldBurst starts 50 Runs at once, each in a new pod.
func coldBurst(ctx context.Context, l *lab) ([]row, error) {
	if err := l.need(ctx, fiftyPods, fiftyJobs); err != nil {
		return nil, err
	}
	t, err := l.timeRuns(ctx, "{warm: 0}", 1, 50, 0)
	if err != nil {
		return nil, err
	}
	runs := timed("50 cold Runs", t.last()).beside(l.figure(fiftyJobs)).inManual().target(0.4)
	return []row{runs, l.figure(fiftyPods).floorOf(runs), t.profile}, nil
}

// defaultBurst starts 100 Runs at once on a Harness that sets nothing about its pods.
func defaultBurst(ctx context.Context, l *lab) ([]row, error) {
	// The target is half of the 26.8 s that 0.1.0 took on two cores, or else a tenth over what the node needs for empty pods.
	const halved, overEmptyPods = 13400 * time.Millisecond, 1.1
	if err := l.need(ctx, hundredPods); err != nil {
		return nil, err
	}
	t, err := l.timeRuns(ctx, "{}", 1, 100, 1)
	if err != nil {
		return nil, err
	}
	pods := l.figure(hundredPods)
	limit := max(timed("", halved).value/pods.value, overEmptyPods)
	return []row{timed("100 Runs, default settings", t.last()).beside(pods).inManual().target(limit), t.profile}, nil
}
