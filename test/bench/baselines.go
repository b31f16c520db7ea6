package main

import (
	"context"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/test/cluster"
)

// baseline is something that Kubernetes does without Bridle.
type baseline struct {
	name    string
	measure func(context.Context, *lab) (time.Duration, error)
}

var (
	configMapWrite = baseline{"ConfigMap write", timeConfigMap}
	emptyPod       = baseline{"Empty pod", func(ctx context.Context, l *lab) (time.Duration, error) { return timePods(ctx, l, l.fraction(5), 1) }}
	hundredPods    = baseline{"100 empty pods", func(ctx context.Context, l *lab) (time.Duration, error) { return timePods(ctx, l, 1, 100) }}
	fiftyPods      = baseline{"50 empty pods", func(ctx context.Context, l *lab) (time.Duration, error) { return timePods(ctx, l, 1, 50) }}
	fiftyJobs      = baseline{"50 Jobs", timeJobs}
)

// need measures each baseline, once a run. A scenario calls it before it puts anything on the node.
func (b *bench) need(ctx context.Context, baselines ...baseline) error {
	for _, wanted := range baselines {
		if _, measured := b.baselines[wanted.name]; measured {
			continue
		}
		rows, err := b.measure(ctx, "the baseline "+wanted.name, func(ctx context.Context, l *lab) ([]row, error) {
			took, err := wanted.measure(ctx, l)
			return []row{timed(wanted.name, took)}, err
		})
		if err != nil {
			return err
		}
		b.baselines[wanted.name] = rows[0]
	}
	return b.vacate(ctx)
}

func (b *bench) figure(of baseline) row { return b.baselines[of.name] }

// timeCreates gives the median time from creating a batch of objects to the last of them being done.
func (l *lab) timeCreates(ctx context.Context, batches, size int, done *moments, object func(name string) client.Object) (time.Duration, error) {
	samples := make([]time.Duration, batches)
	for i := range samples {
		// As before a Run: a server that is kept busy answers faster than an idle one.
		rest()
		start := time.Now()
		names, err := l.createAtOnce(ctx, size, object)
		if err != nil {
			return 0, err
		}
		took, err := allSince(ctx, done, start, names)
		if err != nil {
			return 0, err
		}
		samples[i] = slices.Max(took)
	}
	return median(samples), nil
}

func timeConfigMap(ctx context.Context, l *lab) (time.Duration, error) {
	var seen moments
	if err := observe(ctx, l, &corev1.ConfigMapList{}, func(c *corev1.ConfigMap) { seen.note(c.Name) }); err != nil {
		return 0, err
	}
	return l.timeCreates(ctx, l.fraction(3), 1, &seen, func(name string) client.Object {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: name}, Data: map[string]string{"input": name}}
	})
}

// timePods ends when each pod's process has reported that it runs, which is before the kubelet says so.
func timePods(ctx context.Context, l *lab, batches, size int) (time.Duration, error) {
	var running moments
	server, err := l.Serve(ctx, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { running.note(r.URL.Path[1:]) }))
	if err != nil {
		return 0, err
	}
	defer server.Close()
	spec, err := l.podSpec(ctx, "busybox", "sh", "-c", `busybox wget -q -O /dev/null "$0/$HOSTNAME"; exec busybox sleep 3600`, server.URL)
	if err != nil {
		return 0, err
	}
	samples := make([]time.Duration, batches)
	for i := range samples {
		// As before a cold Run: the kubelet has finished with the earlier pods.
		if _, err := l.awaitIdle(ctx, i*size); err != nil {
			return 0, err
		}
		if samples[i], err = l.timeCreates(ctx, 1, size, &running, func(name string) client.Object {
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: name}, Spec: *spec.DeepCopy()}
		}); err != nil {
			return 0, err
		}
	}
	return median(samples), nil
}

func timeJobs(ctx context.Context, l *lab) (time.Duration, error) {
	spec, err := l.podSpec(ctx, "true")
	if err != nil {
		return 0, err
	}
	var complete moments
	if err := observe(ctx, l, &batchv1.JobList{}, func(job *batchv1.Job) {
		if job.Status.CompletionTime != nil {
			complete.note(job.Name)
		}
	}); err != nil {
		return 0, err
	}
	return l.timeCreates(ctx, 1, 50, &complete, func(name string) client.Object {
		return &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: name},
			Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: *spec.DeepCopy()}},
		}
	})
}

// podSpec runs a command in the chart's default sandbox image, which the node already has.
func (l *lab) podSpec(ctx context.Context, command ...string) (corev1.PodSpec, error) {
	image, err := l.SandboxImage(ctx)
	return cluster.RestrictedPod(image, command...), err
}
