package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/cluster"
)

func init() { scenarios["shared"] = shared }

const sharedSandbox = "{isolation: Shared, maxConcurrentRuns: 1000}"

// shared starts 1,000 Runs at once in shared pods, in turns with the same writes to the API server alone.
func shared(ctx context.Context, l *lab) ([]row, error) {
	count := 10 * l.samples
	var whole, bare []time.Duration
	var profiled []row
	for range l.fraction(20) {
		var status v1alpha1.RunStatus
		var err error
		if profiled, err = l.measure(ctx, "a burst of Runs", func(ctx context.Context, l *lab) ([]row, error) {
			t, err := l.timeRuns(ctx, sharedSandbox, 1, count, 1)
			if err != nil {
				return nil, err
			}
			var finished v1alpha1.RunList
			if err := l.List(ctx, &finished, client.InNamespace(l.namespace), client.Limit(1)); err != nil {
				return nil, err
			}
			whole, status = append(whole, t.last()), finished.Items[0].Status
			return []row{t.profile}, nil
		}); err != nil {
			return nil, err
		}
		if _, err := l.measure(ctx, "the API server alone", func(ctx context.Context, l *lab) ([]row, error) {
			took, err := l.writeRuns(ctx, count, status)
			bare = append(bare, took)
			return nil, err
		}); err != nil {
			return nil, err
		}
	}
	baseline := rate("API server", count, median(bare))
	return append([]row{rate(fmt.Sprint(count, " shared Runs"), count, median(whole)).beside(baseline).inManual().target(0.7)}, profiled...), nil
}

// writeRuns times the least that Runs can cost: with the manager stopped, it creates each and gives it that status.
func (l *lab) writeRuns(ctx context.Context, count int, status v1alpha1.RunStatus) (_ time.Duration, err error) {
	if err := l.watchRuns(ctx); err != nil {
		return 0, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), scenarioTimeout)
		defer cancel()
		err = errors.Join(err, l.DeleteAllOf(ctx, &v1alpha1.Run{}, client.InNamespace(l.namespace)), scaleManager(ctx, 1), awaitManager(ctx))
	}()
	if err := scaleManager(ctx, 0); err != nil {
		return 0, err
	}
	if err := l.awaitNoPods(ctx, cluster.SystemNamespace, client.MatchingLabels{"app.kubernetes.io/name": "bridle"}); err != nil {
		return 0, err
	}
	rest()
	start := time.Now()
	names, err := l.forNewNames(count, func(name string) error {
		run := l.newRun(name)
		if err := l.Create(ctx, run); err != nil {
			return err
		}
		run.Status = *status.DeepCopy()
		return l.Status().Update(ctx, run)
	})
	if err == nil {
		_, err = allSince(ctx, &l.succeeded, start, names)
	}
	return time.Since(start), err
}

func scaleManager(ctx context.Context, replicas int) error {
	_, err := cluster.Command(ctx, "", "kubectl", "scale", "--namespace", cluster.SystemNamespace, cluster.Manager, fmt.Sprint("--replicas=", replicas))
	return err
}
