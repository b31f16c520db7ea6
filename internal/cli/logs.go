package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/cli/screen"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runs"
)

func (a *app) logsCommand() *cobra.Command {
	var output format
	var follow bool
	var after int64
	command := &cobra.Command{
		Use:   "logs RUN",
		Short: "Print a Run's events, with what models and tools said",
		Example: `  kubectl bridle logs -f triage-x7k2p

  # One JSON object a line, with the pieces of streamed replies
  kubectl bridle logs triage-x7k2p -o json | jq 'select(.type == "tool.started")'`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeRun(anyRun),
		RunE: a.withRun(func(ctx context.Context, t target, run *v1alpha1.Run, _ []string) error {
			read := t.state().Events
			if follow {
				read = t.state().Follow
			}
			err := read(ctx, run.Name, after, func(event record.Entry) error { return a.printEvent(output, event) })
			if runs.Unserved(err) && !output.structured() && after == 0 {
				a.say("warning: the state API doesn't answer, so these are only the latest events in the status, without content")
				return a.printStatusEvents(ctx, t, run, follow)
			}
			return err
		}),
	}
	output.addTo(command, "each event")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "Keep printing new events until the Run ends")
	command.Flags().Int64Var(&after, "after", 0, "Start after the event with this seq")
	return command
}

func (a *app) printEvent(f format, event record.Entry) (err error) {
	switch {
	case f.name == formatJSON:
		err = record.WriteLine(a.Out, event)
	case f.name == formatYAML:
		a.printf("---\n")
		fallthrough
	case f.structured():
		err = a.print(f, event)
	case !event.Type.IsDelta():
		_, err = fmt.Fprintln(a.Out, screen.Event(event))
	}
	return err
}

func (a *app) printStatusEvents(ctx context.Context, t target, run *v1alpha1.Run, follow bool) error {
	var printed []v1alpha1.RunEvent
	show := func(run *v1alpha1.Run) error {
		tail := run.Status.Events
		// The tail moves on, so what is new follows the longest overlap with the one before.
		overlap := min(len(printed), len(tail))
		for !slices.Equal(printed[len(printed)-overlap:], tail[:overlap]) {
			overlap--
		}
		for _, event := range tail[overlap:] {
			a.printf("%s\n", screen.Event(record.Entry{Type: record.Type(event.Type), At: event.At.Time, Name: event.Name}))
		}
		if printed = tail; !follow || !unfinished(run) {
			return errFinished
		}
		return nil
	}
	err := show(run)
	if err == nil {
		err = watchRun(ctx, t, run, show)
	}
	if errors.Is(err, errFinished) {
		return nil
	}
	return err
}
