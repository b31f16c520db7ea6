package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/lifecycle"
	"bridle.dev/bridle/internal/plan"
	"bridle.dev/bridle/internal/protocol"
)

const (
	// SpecAnnotation holds a digest of what the manager last wrote to an Entrypoint's Deployment or Service.
	SpecAnnotation = "bridle.dev/spec"

	// An Entrypoint's pod serves on for entrypointLinger after it has left its Service, and its open requests have the rest of entrypointGrace.
	entrypointLinger = 3
	entrypointGrace  = 30
)

var entrypointResources = v1alpha1.Resources{
	Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
	Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
}

// NewEntrypoint returns the Deployment and the Service of an Entrypoint. Its pods are as restricted as a sandbox.
func NewEntrypoint(entrypoint *v1alpha1.Entrypoint, settings Settings) (*appsv1.Deployment, *corev1.Service) {
	selector := map[string]string{ManagedByLabel: Manager, v1alpha1.EntrypointLabel: entrypoint.Name}
	pod := newPod(&v1alpha1.HarnessSpec{Sandbox: v1alpha1.Sandbox{Resources: entrypointResources, ImagePullSecrets: entrypoint.Spec.ImagePullSecrets}}, settings)
	pod.Spec.TerminationGracePeriodSeconds = new(int64(entrypointGrace))
	pod.Spec.Volumes = append(pod.Spec.Volumes, emptyVolume(workspaceVolume))
	mountSecrets(&pod.Spec, plan.EntrypointSecretRefs(&entrypoint.Spec))
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: selector},
		// If the pods that an update replaces were counted, all new ones could land on one node.
		MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
	}}

	server := &pod.Spec.Containers[0]
	server.Name, server.Command, server.Args = "entrypoint", []string{protocol.EntrypointPath}, nil
	server.Env = append(server.Env, corev1.EnvVar{Name: protocol.EnvGatewayCA, Value: settings.GatewayCA()})
	server.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: protocol.EntrypointPort}}
	// It listens only once the gateway has told it what to serve. No route is open without a caller, so none is probed.
	server.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("http")}}}
	server.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: entrypointLinger}}}

	meta := func(specDigest string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: entrypoint.Namespace, Name: entrypoint.Name, Labels: maps.Clone(selector), Annotations: map[string]string{SpecAnnotation: specDigest},
			OwnerReferences: []metav1.OwnerReference{OwnerReference(v1alpha1.KindEntrypoint, entrypoint.Name, entrypoint.UID)},
		}
	}
	deployment := appsv1.DeploymentSpec{
		Replicas: &entrypoint.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: selector}, RevisionHistoryLimit: new(int32(1)),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector, Annotations: pod.Annotations}, Spec: pod.Spec},
	}
	service := corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}}}
	return &appsv1.Deployment{ObjectMeta: meta(digest(deployment)), Spec: deployment}, &corev1.Service{ObjectMeta: meta(digest(service)), Spec: service}
}

// RolloutCause says why an Entrypoint's Deployment lacks pods that are up to date and ready.
func RolloutCause(deployment *appsv1.Deployment, pods []corev1.Pod) lifecycle.Cause {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return lifecycle.Cause{Reason: "PodRefused", Message: condition.Message}
		}
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i := range pods {
		if cause := causeOf(&pods[i]); cause.Blocks() && pods[i].DeletionTimestamp == nil {
			return cause
		}
	}
	return lifecycle.Cause{Reason: v1alpha1.ReasonStarting, Message: fmt.Sprintf(
		"waiting for the pods of Deployment %q, which are ready once they have reached the gateway", deployment.Name)}
}
