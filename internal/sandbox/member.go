package sandbox

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"bridle.dev/bridle/internal/lifecycle"
	"bridle.dev/bridle/internal/record"
)

// state is where a pod is in its life. Only Pool.apply changes it, by the transitions below.
type state string

const (
	starting     state = "starting"     // its runner has never connected
	ready        state = "ready"        // its runner is asking for work
	disconnected state = "disconnected" // its runner was connected, and may come back
	draining     state = "draining"     // someone else has deleted or evicted it, and its runner finishes its calls
	condemned    state = "condemned"    // the pool is about to delete it
	terminating  state = "terminating"  // it is being deleted, and its containers may still run
	exited       state = "exited"       // its containers have ended, and the pool is about to delete it
	stopped      state = "stopped"      // its containers have ended, and it is being deleted
)

// event is something that happens to a pod.
type event string

const (
	runnerConnected event = "runner connected"
	runnerMissing   event = "runner missing"
	evicted         event = "deleted or evicted"
	unwanted        event = "no longer wanted"
	deletionStarted event = "deletion started"
	deletionFailed  event = "deletion failed"
	containersEnded event = "containers ended"
)

// transitions gives the state that follows an event. An event that isn't listed changes nothing.
var transitions = map[state]map[event]state{
	starting:     {runnerConnected: ready, evicted: draining, unwanted: condemned, deletionStarted: terminating, containersEnded: exited},
	ready:        {runnerMissing: disconnected, evicted: draining, unwanted: condemned, deletionStarted: terminating, containersEnded: exited},
	disconnected: {runnerConnected: ready, evicted: draining, unwanted: condemned, deletionStarted: terminating, containersEnded: exited},
	draining:     {unwanted: condemned, deletionStarted: terminating, containersEnded: stopped},
	condemned:    {deletionStarted: terminating, containersEnded: exited},
	terminating:  {deletionFailed: condemned, containersEnded: stopped},
	exited:       {deletionStarted: stopped},
	stopped:      {deletionFailed: exited},
}

// phases translates the states for package lifecycle.
var phases = map[state]lifecycle.PodPhase{
	starting: lifecycle.PodStarting, disconnected: lifecycle.PodStarting,
	ready:     lifecycle.PodReady,
	draining:  lifecycle.PodDraining,
	condemned: lifecycle.PodStopping, terminating: lifecycle.PodStopping,
	exited: lifecycle.PodStopped, stopped: lifecycle.PodStopped,
}

// usage is how far a pod has been given away. It only grows.
type usage int

const (
	unused   usage = iota
	reserved       // a Run has held it, so it never goes to another Run or session, unless it is shared
	assigned       // a Run has been told that it is ready
	labelled       // the pod's own labels say whom it serves
)

// member is the pool's record of one pod. It exists from before the pod's
// create call, so that a stale cache can't overfill the pool.
type member struct {
	// pod has no UID while its create call is in flight.
	pod   record.Pod
	fleet *fleet
	// template and network are the digests in the pod's labels.
	template, network string
	claim             string
	shared            bool
	// slots is how many Runs it takes, once one has asked for it.
	slots int
	// sidecar is the value of its sidecarLabel.
	sidecar string

	state state
	usage usage
	// cause says what is wrong with the pod, if anything is.
	cause lifecycle.Cause
	// dialling is since when its containers have run without a connected runner, and silent says that this is too long.
	dialling time.Time
	silent   bool
	// connects counts its runner's connections, so that an outdated answer of the store can be ignored.
	connects int

	// holders are the Runs that it is kept for, by UID, and session is the id of their session.
	holders map[string]types.NamespacedName
	session string
	// since is when it appeared, was assigned, lost a holder or was condemned.
	since time.Time
	// heldSince is when it last went from no holder to one.
	heldSince time.Time
	// busy is the value of its busyLabel.
	busy string
	// linger is how long it is kept without a holder, where its Harness doesn't say.
	linger time.Duration
}

// alive reports whether the pod is neither stopping nor stopped.
func (m *member) alive() bool {
	return m.state == starting || m.state == ready || m.state == disconnected
}

// unresponsive reports whether the pod's runner was there and no longer is, so that no further Run should wait for it.
func (m *member) unresponsive() bool {
	failing := m.cause.Reason == reasonNodeNotReady || m.cause.Reason == reasonContainerFailed
	return m.state != starting && (failing || (m.shared && m.state == disconnected))
}

// available reports whether the pod may go to any Run of its Harness, if it has a free slot.
func (m *member) available() bool {
	return m.alive() && !m.unresponsive() && (m.shared || m.usage == unused)
}

// mayStillWrite reports whether the pod was told to stop so recently that its tools may still be running.
func (m *member) mayStillWrite(now time.Time) bool {
	return m.state == draining || (phases[m.state] == lifecycle.PodStopping && now.Sub(m.since) < stopTimeout)
}

func (m *member) describe() lifecycle.Sandbox {
	sandbox := lifecycle.Sandbox{Pod: m.pod, Phase: phases[m.state], Cause: m.trouble(), Claim: m.claim}
	if m.state == ready && m.pod.UID == "" {
		sandbox.Phase = lifecycle.PodStarting
	}
	return sandbox
}

// apply moves the pod to the state that follows the event, and tells the listener.
func (p *Pool) apply(m *member, e event) {
	from := m.state
	to, changes := transitions[from][e]
	if !changes {
		return
	}
	m.state, m.silent = to, false
	p.log.V(1).Info("A pod changed state", "namespace", m.pod.Namespace, "pod", m.pod.Name, "event", e, "from", from, "to", to)
	switch {
	case to == ready:
		m.fleet.resetBackoff()
		if from == starting {
			m.fleet.demand.startTime = p.clock.Since(m.since)
		}
	case to == disconnected:
		m.dialling = p.clock.Now()
	case to == condemned:
		m.since = p.clock.Now()
	case from == starting && to == exited:
		m.fleet.backOff(m.cause, p.clock.Now())
	}
	p.notify(m)
}

// observe applies what the API server says of the pod.
func (p *Pool) observe(m *member, pod *corev1.Pod) {
	if cause := causeOf(pod); cause != m.cause || m.pod.UID == "" {
		m.pod.UID, m.cause = string(pod.UID), cause
		p.notify(m)
	}
	p.noteRunning(m, pod)
	deleting := pod.DeletionTimestamp != nil
	if deleting {
		p.apply(m, evicted)
	}
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded || (deleting && pod.Spec.NodeName == "") {
		p.apply(m, containersEnded)
	}
}
