// Manager runs Bridle's controllers, the gateway that runners dial, and the state API.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"bridle.dev/bridle/internal/backend"
	"bridle.dev/bridle/internal/busygc"
	"bridle.dev/bridle/internal/controller"
	"bridle.dev/bridle/internal/entrypoint"
	"bridle.dev/bridle/internal/entrypoint/core"
	"bridle.dev/bridle/internal/gateway"
	"bridle.dev/bridle/internal/pki"
	"bridle.dev/bridle/internal/stateapi"
	"bridle.dev/bridle/internal/stateapi/aggregated"
	"bridle.dev/bridle/internal/store"
	"bridle.dev/bridle/internal/telemetry"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=bridle-system,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="",namespace=bridle-system,resources=events,verbs=create;patch

func main() {
	if err := run(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if len(os.Args) > 1 && storeCommands[os.Args[1]] != nil {
		return runStoreCommand(ctx, os.Args[1], os.Args[2:])
	}
	f, err := parseFlags()
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.logLevel}))
	slog.SetDefault(logger)
	klog.SetSlogLogger(logger)
	log.SetLogger(logr.FromSlogHandler(logger.Handler()))

	st, err := store.Open(ctx, f.store, store.Options{Lease: f.lease})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	mgr, err := newManager(f)
	if err != nil {
		return err
	}
	if f.sandbox.Platform, err = findPlatform(mgr.GetRESTMapper()); err != nil {
		return err
	}
	uncached, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	authority, err := loadAuthority(ctx, uncached, f)
	if err != nil {
		return err
	}
	f.sandbox.GatewayCA = func() string { return string(authority.CABundle()) }
	collectors := &telemetry.Collectors{Default: f.sandbox.OTLPEndpoint, OnlyDefault: true, Log: slog.Default()}
	defer collectors.Close(ctx)
	objects, err := controller.Setup(ctx, mgr, controller.Options{
		Store: st, Sandbox: f.sandbox, Namespaces: f.namespaces, SweepInterval: f.sweepInterval, Clock: clock.RealClock{},
		Telemetry: collectors,
	})
	if err != nil {
		return err
	}
	if err := addServers(mgr, uncached, authority, st, objects, f); err != nil {
		return err
	}
	go busygc.Pace(ctx)
	return mgr.Start(ctx)
}

func newManager(f flags) (manager.Manager, error) {
	restConfig, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(controller.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: scheme, Cache: controller.CacheOptions(f.namespaces),
		Metrics: metricsserver.Options{BindAddress: f.metricsAddress}, HealthProbeBindAddress: f.probeAddress, PprofBindAddress: f.pprofAddress,
		LeaderElection: f.leaderElect, LeaderElectionID: "bridle-manager", LeaderElectionNamespace: f.sandbox.ManagerNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}

func loadAuthority(ctx context.Context, uncached client.Client, f flags) (*pki.Authority, error) {
	identity := pki.Options{Client: uncached, Namespace: f.sandbox.ManagerNamespace, DNSNames: []string{f.gatewayHost, "bridle." + f.sandbox.ManagerNamespace + ".svc"}}
	if f.stateAPIAddress != off {
		identity.APIService = stateapi.APIServiceName
	}
	return pki.Load(ctx, identity)
}

// addServers adds what every replica runs.
func addServers(mgr manager.Manager, uncached client.Client, authority *pki.Authority, st *store.Store, objects core.Objects, f flags) error {
	if f.stateAPIAddress != off {
		stateAPI := aggregated.New(aggregated.Options{Address: f.stateAPIAddress, GetCertificate: authority.GetCertificate, Store: st, Client: uncached})
		if err := mgr.Add(stateAPI); err != nil {
			return err
		}
	}
	entrypoints := gateway.NewEntrypoints(uncached, func(name types.NamespacedName) entrypoint.Core { return core.New(name, st, objects) })
	return errors.Join(
		mgr.Add(authority),
		mgr.Add(gateway.New(gateway.Options{
			Address: f.gatewayAddress, GetCertificate: authority.GetCertificate, Client: uncached, Entrypoints: entrypoints,
			Backend: gateway.AcceptSkills(gateway.RefreshSecrets(backend.New(st), uncached), uncached, st),
		})),
		// Not the store: a replica that left the Service with it would take the state API's discovery along.
		mgr.AddReadyzCheck("gateway", listening(f.gatewayAddress)),
	)
}

func listening(address string) healthz.Checker {
	return func(request *http.Request) error {
		connection, err := new(net.Dialer).DialContext(request.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	}
}
