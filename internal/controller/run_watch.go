package controller

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/lifecycle"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/sandbox"
	"bridle.dev/bridle/internal/store"
)

// watcher passes changes in the cluster and in the store on to the tracker, the queue and the pool.
type watcher struct {
	tracker *tracker
	queue   *lifecycle.Queue
	pool    *sandbox.Pool
	plans   *resolver
	claims  requestQueue
	sweeper *sweeper
	// createdAt has the versions that order the turns which were created before the watch began.
	createdAt map[types.UID]string
	clock     clock.PassiveClock
}

// start returns once the handlers have seen every object that exists.
func (w *watcher) start(ctx context.Context, informers cache.Informers) error {
	var synced []toolscache.InformerSynced
	var errs []error
	add := func(hasSynced toolscache.InformerSynced, err error) {
		synced, errs = append(synced, hasSynced), append(errs, err)
	}
	add(watch(ctx, informers, w.runChanged))
	add(watch(ctx, informers, w.podChanged))
	add(watch(ctx, informers, w.claimChanged))
	add(watch(ctx, informers, definitionChanged[v1alpha1.Harness](w, v1alpha1.KindHarness)))
	add(watch(ctx, informers, definitionChanged[v1alpha1.Agent](w, v1alpha1.KindAgent)))
	add(watch(ctx, informers, definitionChanged[v1alpha1.Workflow](w, v1alpha1.KindWorkflow)))
	add(watch(ctx, informers, definitionChanged[v1alpha1.Skill](w, v1alpha1.KindSkill)))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	toolscache.WaitForCacheSync(ctx.Done(), synced...)
	return ctx.Err()
}

// watch calls changed for each object and each change; before is nil for a new object, and after for a deleted one.
// The returned function reports whether changed has seen all that existed at first.
func watch[T any, P objectOf[T]](ctx context.Context, informers cache.Informers, changed func(before, after P)) (toolscache.InformerSynced, error) {
	informer, err := informers.GetInformer(ctx, P(new(T)))
	if err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(nil, object.(P)) },
		UpdateFunc: func(old, object any) {
			before, after := old.(P), object.(P)
			// After a gap in the watch, an object that was replaced looks merely changed.
			if before.GetUID() != after.GetUID() {
				changed(before, nil)
				before = nil
			}
			changed(before, after)
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			changed(object.(P), nil)
		},
	})
	if err != nil {
		return nil, err
	}
	return registration.HasSynced, nil
}

// runChanged sees Runs in the order of their creation, which is what orders a session.
func (w *watcher) runChanged(before, run *v1alpha1.Run) {
	countPhase(before, run)
	if run == nil {
		name := client.ObjectKeyFromObject(before)
		w.tracker.remove(string(before.UID))
		w.tracker.markDeleted(name, deletedRun{uid: string(before.UID), parent: before.Labels[lifecycle.ParentLabel]})
		w.tracker.wake(name)
		return
	}
	if lifecycle.Finished(run) {
		w.runFinished(run)
		return
	}
	if before == nil {
		ticket := lifecycle.TicketOf(run)
		ticket.Revision = cmp.Or(w.createdAt[run.UID], ticket.Revision)
		w.queue.Join(ticket)
		w.tracker.add(ticket, w.plans.now(), w.clock.Now())
	}
	if before == nil || before.Generation != run.Generation || run.DeletionTimestamp != nil {
		w.tracker.wake(client.ObjectKeyFromObject(run))
	}
}

func (w *watcher) runFinished(run *v1alpha1.Run) {
	w.tracker.remove(string(run.UID))
	// The Run holds neither any longer, unless someone else wrote its status.
	w.pool.Discard(string(run.UID))
	w.queue.Leave(string(run.UID))
	if parent := w.tracker.get(run.Labels[lifecycle.ParentLabel]); parent != nil {
		w.tracker.wakeTicket(parent.Ticket)
	}
	if run.Spec.TTLAfterFinished != nil || run.Status.ObservedGeneration != run.Generation {
		w.tracker.wake(client.ObjectKeyFromObject(run))
	}
}

func (w *watcher) podChanged(before, pod *corev1.Pod) {
	current := cmp.Or(pod, before)
	if !sandbox.IsSandbox(current) {
		return
	}
	if pod == nil {
		w.pool.Forget(before)
	} else {
		w.pool.Observe(pod)
	}
	// The claim's reconciler asks the pool, so it is told after the pool.
	if claim := sandbox.ClaimOf(current); claim != "" && (pod == nil || pod.DeletionTimestamp != nil) {
		w.claims.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: current.Namespace, Name: claim}})
	}
}

func (w *watcher) claimChanged(_, claim *corev1.PersistentVolumeClaim) {
	if claim != nil && sandbox.IsResting(claim) {
		w.claims.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(claim)})
	}
}

// definitionChanged wakes the Runs that may have been waiting for it.
func definitionChanged[T any, P objectOf[T]](w *watcher, kind string) func(before, after P) {
	return func(before, after P) {
		if after == nil || (before != nil && versionOf(kind, before) == versionOf(kind, after)) {
			return
		}
		w.tracker.recheckDefinitions(after.GetNamespace(), w.plans.now())
	}
}

// storeChanged runs on the committer's goroutine.
func (w *watcher) storeChanged(change store.Change) {
	name := types.NamespacedName{Namespace: change.Namespace, Name: change.Name}
	switch change.Kind {
	case store.RunChanged:
		// In a burst the Run's reconcile may be far back in the queue, and those ahead would start pods for want of its slot.
		if change.Stage == record.StageEnded {
			w.pool.FreeSlot(change.UID)
		}
		// Only the Run's own reconcile makes a Run live, but that of its parent or of a later turn may ask it to stop.
		if change.Stage != record.StageLive || change.Stopping {
			w.tracker.wake(name)
		}
	case store.RunHeldBack, store.WaitsChanged:
		w.tracker.wake(name)
	case store.RunProgressed:
		w.tracker.requests.AddAfter(reconcile.Request{NamespacedName: name}, lifecycle.ProgressInterval(w.queue.Active()))
	case store.PodReady:
		w.pool.Dialled(record.Pod{Namespace: change.Namespace, Name: change.Name, UID: change.UID}, change.NoLoopback)
	case store.SessionDeleted:
		w.pool.EndSession(types.NamespacedName{Namespace: change.Namespace, Name: change.Harness}, change.UID)
		w.sweeper.trigger()
	case store.HarnessErased:
		w.sweeper.trigger()
	case store.Resync:
		w.tracker.wakeAll()
		w.sweeper.trigger()
	}
}
