package sandbox

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"bridle.dev/bridle/internal/lifecycle"
)

// stopTimeout is how long a claim's next pod waits for the last one to be reported as stopped.
// A node that is silent for so long keeps the volume attached, which then holds the new pod back.
const (
	stopTimeout = 30 * time.Second
	stopPoll    = 200 * time.Millisecond
)

// Request asks for a pod for one Run.
type Request struct {
	Run types.NamespacedName
	UID string
	// Attempt is the number of the Run's latest attempt, 0 before the first.
	Attempt int32
	// Session is the id that the store gave the Run's session, if it has one.
	Session  string
	Template *Template
	// HarnessUID is empty if the Harness has been deleted.
	HarnessUID types.UID
	// Claim is the one that the pod must mount, for a Harness with a workspace.
	Claim string
}

// Look describes the pod that is held for the Run, from memory.
func (p *Pool) Look(uid string) lifecycle.Sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.held[uid]; m != nil {
		return m.describe()
	}
	return lifecycle.Sandbox{}
}

// Acquire holds a pod for the Run: the one it has, its session's, a warm one or a new one.
func (p *Pool) Acquire(ctx context.Context, request Request) (lifecycle.Sandbox, error) {
	p.mu.Lock()
	p.lastAcquire = p.clock.Now()
	m, why := p.choose(request)
	if m == nil {
		if obstacle := p.obstacle(request); obstacle.Cause.Blocks() {
			p.mu.Unlock()
			return obstacle, nil
		}
	}
	// A Run with a claim was counted by reserveClaim, or else no warm pod could serve it.
	if request.Claim == "" && (m == nil || m.usage == unused) {
		p.fleet(request.Template.Harness).noteDemand(p.clock.Now())
	}
	if m == nil {
		return p.createFor(ctx, request, why), nil
	}
	// A pod that has served before may have lost its runner since.
	mustCheck := m.state != ready || request.Attempt > 0 || (m.usage >= assigned && !m.shared)
	kept := p.held[request.UID] == m
	p.take(m, request, why)
	p.mu.Unlock()

	if mustCheck {
		if err := p.checkRunner(ctx, m); err != nil {
			return lifecycle.Sandbox{}, err
		}
	}

	p.mu.Lock()
	if m.shared && m.unresponsive() && !kept {
		p.release(request.UID)
		p.mu.Unlock()
		return p.Acquire(ctx, request)
	}
	defer p.mu.Unlock()
	sandbox := m.describe()
	if sandbox.Phase == lifecycle.PodReady && m.usage < assigned {
		m.usage, m.since = assigned, p.clock.Now()
	}
	return sandbox, nil
}

// reserveClaim holds a warm pod for the Run and returns its fresh claim, or "" when there is none.
func (p *Pool) reserveClaim(request Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discard(request.UID)
	f := p.fleet(request.Template.Harness)
	f.noteDemand(p.clock.Now())
	m := f.vacancy(request.Template)
	if m == nil {
		return ""
	}
	p.take(m, request, "it is warm and has an empty claim")
	return m.claim
}

// choose returns the existing pod that suits the request best, or nil, and the reason for the log.
// It stops the pods of the Run, its session or its claim that no longer suit.
func (p *Pool) choose(request Request) (_ *member, why string) {
	f := p.fleet(request.Template.Harness)
	if m := p.held[request.UID]; m != nil {
		if m.alive() && m.claim == request.Claim && f.readySlotsBeside(m) == 0 {
			return m, "the Run holds it"
		}
		p.discard(request.UID)
	}
	for m := range f.members {
		ofSession := request.Session != "" && m.session == request.Session
		ofClaim := request.Claim != "" && m.claim == request.Claim
		if (!ofSession && !ofClaim) || !m.alive() || len(m.holders) > 0 {
			continue
		}
		suits := m.template == request.Template.hash() && m.claim == request.Claim && !m.unresponsive()
		if suits && (ofSession || m.usage == unused) {
			return m, "it was kept for the Run's session or claim"
		}
		p.apply(m, unwanted)
	}
	if request.Claim != "" {
		return nil, "it is new, since no pod mounts the Run's claim"
	}
	if m := f.vacancy(request.Template); m != nil {
		return m, "it is warm and has a free slot"
	}
	return nil, "it is new, since no warm pod is free"
}

// obstacle says why no pod may be created for the request yet.
func (p *Pool) obstacle(request Request) lifecycle.Sandbox {
	f, now := p.fleet(request.Template.Harness), p.clock.Now()
	if now.Before(f.retryAt) && f.failure.Blocks() {
		return lifecycle.Sandbox{Cause: f.failure, Retry: f.retryAt.Sub(now)}
	}
	if request.Claim == "" {
		return lifecycle.Sandbox{}
	}
	for m := range f.members {
		if m.claim == request.Claim && m.mayStillWrite(now) {
			message := fmt.Sprintf("waiting for pod %q to stop, since it mounts claim %q", m.pod.Name, m.claim)
			return lifecycle.Sandbox{Cause: lifecycle.Cause{Reason: lifecycle.ReasonPodStopping, Message: message}, Retry: stopPoll}
		}
	}
	return lifecycle.Sandbox{}
}

// createFor is called with the lock, and releases it.
func (p *Pool) createFor(ctx context.Context, request Request, why string) lifecycle.Sandbox {
	pod := request.Template.newPod(p.owners(request.Template.Harness.Name, request.HarnessUID), request.Claim)
	if request.Claim != "" {
		pod.Labels = labelsOfUse(pod.Labels, request.UID, request.Session)
	}
	m := p.add(pod)
	p.take(m, request, why)
	p.mu.Unlock()

	p.create(ctx, m, request.Template, pod)

	p.mu.Lock()
	defer p.mu.Unlock()
	if m.pod.UID == "" {
		p.release(request.UID)
		return lifecycle.Sandbox{Cause: m.cause, Retry: max(m.fleet.retryAt.Sub(p.clock.Now()), time.Millisecond)}
	}
	return m.describe()
}

// create makes the pod of a member that was just added. A failure becomes the cause that its Runs and its Harness show.
func (p *Pool) create(ctx context.Context, m *member, template *Template, pod *corev1.Pod) {
	p.policies.RLock()
	err := template.ensureNetworkPolicy(ctx, p.client)
	p.policies.RUnlock()
	if err == nil {
		err = p.settleLoopback(ctx, m, pod)
	}
	if err == nil {
		err = p.client.Create(ctx, pod)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.abandon(m, lifecycle.Cause{Reason: "PodRefused", Message: err.Error()})
		return
	}
	if m.pod.UID == "" {
		m.pod.UID = string(pod.UID)
		if m.state == ready {
			p.notify(m)
		}
	}
}

func (p *Pool) abandon(m *member, cause lifecycle.Cause) {
	m.cause = cause
	m.fleet.backOff(cause, p.clock.Now())
	p.remove(m)
}

func (p *Pool) take(m *member, request Request, why string) {
	if p.held[request.UID] != m {
		p.log.V(1).Info("Chose a pod for the Run",
			"namespace", m.pod.Namespace, "run", request.Run.Name, "pod", m.pod.Name, "state", m.state, "why", why)
	}
	if !m.shared {
		m.session = request.Session
	}
	m.linger, m.slots = request.Template.idleTimeout, request.Template.slots
	p.hold(m, request.UID, request.Run)
}

func (p *Pool) hold(m *member, uid string, run types.NamespacedName) {
	if m.usage == unused && !m.shared {
		p.listener.Harness(m.fleet.harness)
	}
	m.usage = max(m.usage, reserved)
	if len(m.holders) == 0 {
		m.heldSince = p.clock.Now()
	}
	m.holders[uid] = run
	p.held[uid] = m
	p.wake()
}

func labelsOfUse(labels map[string]string, run, session string) map[string]string {
	if session != "" {
		labels[SessionLabel] = session
	} else {
		labels[RunLabel] = run
	}
	return labels
}
