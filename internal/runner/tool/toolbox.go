package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/expr"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/outbound"
	"bridle.dev/bridle/internal/runner/standin"
	"bridle.dev/bridle/internal/runner/workspace"
	"bridle.dev/bridle/internal/suggest"
	"bridle.dev/bridle/internal/telemetry"
	"bridle.dev/bridle/internal/toolserver"
)

// Config is what a Toolbox works with. The Toolbox closes none of it.
type Config struct {
	Harness   *v1alpha1.HarnessSpec
	Task      *record.Task
	Network   *outbound.Network
	Workspace *workspace.Workspace
	Sandboxes *Sandboxes
	// Observer may be nil.
	Observer *telemetry.Observer
	// Record, if set, adds an event to the journal.
	Record func(record.Entry)
	// StandIn is set only in a test.
	StandIn standin.StandIn
}

// Toolbox holds the tools of one attempt. It is safe for concurrent use.
type Toolbox struct {
	config   Config
	servers  map[string]*mcpServer
	hosts    hosts
	loopback loopback
	// run returns the variable of that name.
	run func() expr.Value
}

// New returns a Toolbox. It connects to nothing until a tool needs it.
func New(config Config) *Toolbox {
	config.Network = cmp.Or(config.Network, new(outbound.Network))
	b := &Toolbox{config: config, servers: map[string]*mcpServer{}}
	b.run = sync.OnceValue(func() expr.Value { return expr.Run(config.Task) })
	for i := range config.Harness.MCPServers {
		spec := &config.Harness.MCPServers[i]
		b.servers[spec.Name] = b.newMCPServer(spec)
	}
	return b
}

// Close ends the sessions and processes of MCP servers. Call it once all calls have returned.
func (b *Toolbox) Close() {
	var closing sync.WaitGroup
	for _, server := range b.servers {
		closing.Go(server.client.Close)
	}
	b.loopback.close()
	b.hosts.close()
	closing.Wait()
}

// Workspace returns the Run's files.
func (b *Toolbox) Workspace() *workspace.Workspace { return b.config.Workspace }

// ForAgent returns an Agent's built-in tools and then its others, each once, in an order that doesn't change.
func (b *Toolbox) ForAgent(ctx context.Context, agent *v1alpha1.AgentSpec) ([]*Tool, error) {
	var names []string
	for _, name := range agent.BuiltinTools {
		names = append(names, string(name))
	}
	if len(agent.Skills) > 0 {
		names = append(names, string(v1alpha1.BuiltinRead))
	}
	names = append(names, agent.Tools...)

	// Servers take long to start, so they do it side by side.
	listing, listingCtx := errgroup.WithContext(ctx)
	for name, server := range b.servers {
		if slices.ContainsFunc(names, func(listed string) bool { return strings.HasPrefix(listed, name+"/") }) {
			listing.Go(func() error { _, err := server.tools(listingCtx); return err })
		}
	}
	if err := listing.Wait(); err != nil {
		return nil, err
	}

	var tools []*Tool
	taken := map[string]bool{}
	for _, name := range names {
		found, err := b.expand(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, tool := range found {
			if !taken[tool.Name] {
				taken[tool.Name] = true
				tools = append(tools, tool)
			}
		}
	}
	return tools, nil
}

func (b *Toolbox) expand(ctx context.Context, name string) ([]*Tool, error) {
	if server, all := strings.CutSuffix(name, "/*"); all && b.servers[server] != nil {
		return b.servers[server].tools(ctx)
	}
	tool, err := b.Lookup(ctx, name)
	return []*Tool{tool}, err
}

// Lookup returns a built-in tool, one of the Harness, or SERVER/TOOL.
func (b *Toolbox) Lookup(ctx context.Context, name string) (*Tool, error) {
	if serverName, _, ok := strings.Cut(name, "/"); ok {
		if server := b.servers[serverName]; server != nil {
			return server.lookup(ctx, name)
		}
		return nil, record.Errorf(record.CodeToolNotFound, "the Harness has no MCP server %q%s",
			serverName, suggest.Hint(serverName, slices.Sorted(maps.Keys(b.servers))))
	}
	if spec := b.config.Harness.Tool(name); spec != nil {
		return b.own(spec), nil
	}
	if tool := b.builtin(v1alpha1.BuiltinTool(name)); tool != nil {
		return tool, nil
	}
	var known []string
	for _, spec := range b.config.Harness.Tools {
		known = append(known, spec.Name)
	}
	return nil, record.Errorf(record.CodeToolNotFound, "the Harness has no tool %q%s", name, suggest.Hint(name, known))
}

func (b *Toolbox) own(spec *v1alpha1.Tool) *Tool {
	tool := &Tool{
		Name: spec.Name, ProviderName: spec.Name, Description: spec.Description,
		InputSchema: spec.InputSchema, OutputSchema: spec.OutputSchema,
		Idempotent: spec.Idempotent, Timeout: spec.Timeout.Duration, RetryWhen: spec.RetryWhen,
	}
	if len(tool.InputSchema) == 0 {
		tool.InputSchema = anyObject
	}
	if spec.HTTP == nil {
		tool.Kind, tool.Run = KindCommand, b.trackingChanges(b.command(spec.Command))
		return tool
	}
	tool.Kind, tool.Run = KindHTTP, b.request(spec.HTTP)
	tool.ReadOnly = spec.HTTP.Method == "GET"
	tool.Idempotent = tool.Idempotent || tool.ReadOnly
	return tool
}

var anyObject = json.RawMessage(`{"type":"object","properties":{}}`)

// ResolvePath returns the absolute path that the file tools would reach by
// path, after the call's working directory and every symbolic link. It need not
// exist. The runner looks for itself, so no command can give it a false answer.
func (b *Toolbox) ResolvePath(ctx context.Context, call Call, path string) (string, error) {
	files := toolserver.Files{Dirs: b.config.Sandboxes.dirs}
	response, err := files.Do(ctx, &toolserver.Request{View: call.view(), Resolve: &toolserver.Resolve{Path: path}})
	if err != nil {
		return "", err
	}
	return *response.Resolved, nil
}

func (c Call) view() toolserver.View {
	return toolserver.View{WorkingDir: c.WorkingDir, Skills: c.Skills, JudgedPath: c.JudgedPath}
}

// variables returns the variables of templates, except input.
func (b *Toolbox) variables(metadata map[string]string) expr.Vars {
	if metadata == nil {
		metadata = b.config.Task.Metadata
	}
	return expr.Vars{"metadata": expr.Strings(metadata), "run": b.run()}
}

type runFunc = func(ctx context.Context, call Call) (Result, error)

// trackingChanges wraps work that may change any file. The runner finds and flushes the
// changes itself, since the container may have died and can't be trusted to report them.
func (b *Toolbox) trackingChanges(run runFunc) runFunc {
	return func(ctx context.Context, call Call) (Result, error) {
		files := b.config.Workspace
		mark := files.Mark()
		result, err := run(ctx, call)
		if result.Outcome == NotStarted {
			return result, err
		}
		var failed error
		if result.ChangedFiles, failed = files.Settle(mark); failed == nil && result.ChangedFiles && err == nil {
			failed = files.CheckQuota(context.WithoutCancel(ctx))
		}
		if failed != nil {
			return result, record.AsError(failed).In("after the tool had run")
		}
		return result, err
	}
}
