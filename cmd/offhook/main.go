// Command offhook answers phone calls with voice agents.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run a node."`
	Demo    demoCommand    `cmd:"" help:"Run a node with a starter agent on local models."`
	Apply   applyCommand   `cmd:"" help:"Create or update the resources in a YAML file, and publish its agents."`
	Test    testCommand    `cmd:"" help:"Place the calls in a YAML script, and check what the agent does."`
	Export  exportCommand  `cmd:"" help:"Print all resources as a YAML file that apply takes back."`
	Calls   callsCommand   `cmd:"" help:"List, show and follow calls."`
	Dial    dialCommand    `cmd:"" help:"Place an outbound call, and print its id."`
	Tenants tenantsCommand `cmd:"" help:"Create, list, change and delete tenants."`
	Keys    keysCommand    `cmd:"" help:"Create, list and revoke API keys."`
	Copy    copyCommand    `cmd:"" help:"Copy a stopped SQLite node's data to an empty PostgreSQL database."`
	Doctor  doctorCommand  `cmd:"" help:"Check a node, running or stopped, and say how to mend what is wrong. It takes serve's settings."`
	Bench   benchCommand   `cmd:"" help:"Find how many calls a node carries, by loading a new one against fake providers."`

	Backup  backupCommand  `cmd:"" help:"Save a SQLite node's data to a file, while it runs or not."`
	Restore restoreCommand `cmd:"" help:"Fill an empty data directory from a backup."`

	Schema     schemaCommand     `cmd:"" help:"Print the JSON Schema of a kind of YAML file, for an editor."`
	Completion completionCommand `cmd:"" help:"Print the lines that make a shell complete these commands."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	unsetEmptyVariables()
	parser := kong.Must(&commands{}, parserOptions(ctx)...)
	kongplete.Complete(parser) // it exits if a shell is only asking for completions
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "offhook:", err)
		os.Exit(1)
	}
}

func parserOptions(ctx context.Context) []kong.Option {
	return []kong.Option{
		kong.Name("offhook"), kong.Description("Offhook answers phone calls with voice agents."),
		kong.DefaultEnvars("OFFHOOK"), kong.Vars{"version": version()}, kong.BindTo(ctx, (*context.Context)(nil)),
	}
}

// unsetEmptyVariables makes OFFHOOK_HTTP= mean the default, since Compose and systemd pass on unset variables as empty.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OFFHOOK_") && value == "" {
			os.Unsetenv(name)
		}
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
