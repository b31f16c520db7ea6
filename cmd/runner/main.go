// The runner executes Runs inside a sandbox pod.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"bridle.dev/bridle/internal/busygc"
	_ "bridle.dev/bridle/internal/lategc" // Saves a quarter of the start.
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/runner"
	"bridle.dev/bridle/internal/runner/outbound"
	"bridle.dev/bridle/internal/secret"
	"bridle.dev/bridle/internal/skill/source"
	"bridle.dev/bridle/internal/toolserver"
)

func main() {
	// Each Harness's telemetry.logLevel does the filtering.
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		slog.Error("The runner failed", "cause", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	slots := flag.Int("slots", 0, "share the pod between this many Runs at once, each in a directory of its own")
	flag.Parse()
	if flag.Arg(0) == "fetch-skill" {
		return source.Main(ctx, flag.Args()[1:])
	}

	backend, err := protocol.NewClient(os.Getenv(protocol.EnvGatewayURL), []byte(os.Getenv(protocol.EnvGatewayCA)), protocol.TokenFile)
	if err != nil {
		return err
	}
	dirs := toolserver.Dirs{Workspace: protocol.WorkspaceDir, Skills: protocol.SkillsDir}
	sites, noLoopback := runner.SharedSites(dirs), false
	if *slots == 0 {
		if sites, noLoopback, err = runner.PodSites(ctx, dirs, protocol.SocketDir); err != nil {
			return err
		}
	}
	drainTimeout, err := time.ParseDuration(cmp.Or(os.Getenv(protocol.EnvDrainTimeout), "0s"))
	if err != nil {
		return fmt.Errorf("%s: %w", protocol.EnvDrainTimeout, err)
	}
	go busygc.Pace(ctx)
	return runner.Serve(ctx, runner.Config{
		Backend: backend, Secrets: secret.Dir(protocol.SecretsDir), Sites: sites, NoLoopback: noLoopback, Slots: max(*slots, 1), DrainTimeout: drainTimeout,
		Roots: outbound.MountedRoots(protocol.RootsDir), OTLPEndpoint: os.Getenv(protocol.EnvOTLPEndpoint), Log: slog.Default(),
	})
}
