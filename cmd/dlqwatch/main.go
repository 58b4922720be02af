// Command dlqwatch watches dead letters and consumer lag by family of events, exports them to Prometheus
// and pages through PagerDuty.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/prometheus/common/promslog"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/sources"
)

const description = `Watches Kafka, NATS JetStream and PostgreSQL for dead letters and lag, by family of events.
Exports Prometheus metrics and opens PagerDuty incidents.

Exit status: 0 when all is well; 1 for a firing rule, a failed check or an invalid configuration; 2 for a failed read or a wrong command line.`

type commandLine struct {
	globals

	Serve    serveCommand    `cmd:"" default:"withargs" help:"Export metrics and page. This is the default command."`
	Check    checkCommand    `cmd:"" help:"Validate the configuration without connecting."`
	Status   statusCommand   `cmd:"" help:"Show how each family stands now."`
	Inspect  inspectCommand  `cmd:"" help:"List the pending dead letters of a family."`
	History  historyCommand  `cmd:"" help:"List recorded dead letters, ended ones too."`
	Settle   settleCommand   `cmd:"" help:"End pending dead letters by your decision."`
	Report   reportCommand   `cmd:"" help:"Sum up a period for each family, or verify the decisions."`
	Silence  silenceCommand  `cmd:"" help:"Hold back pages for a time."`
	Audit    auditCommand    `cmd:"" help:"Check the settings of brokers and tables by the policy."`
	Discover discoverCommand `cmd:"" help:"Print a configuration for what is found at a broker or database."`
	TestPage testPageCommand `cmd:"" help:"Open and resolve a marked test incident."`
}

// globals holds the flags that every command takes.
type globals struct {
	ConfigFile string           `name:"config.file" default:"dlqwatch.yml" placeholder:"FILE" help:"The configuration (${default})."`
	Families   []string         `name:"family" placeholder:"NAME" help:"Run only this family, or with except:NAME all but it. May be repeated; the default is all."`
	LogLevel   string           `name:"log.level" enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL" help:"One of debug, info (the default), warn, error."`
	LogFormat  string           `name:"log.format" enum:"logfmt,json" default:"logfmt" placeholder:"FORMAT" help:"logfmt (the default) or json."`
	Version    kong.VersionFlag `help:"Print the version and the commit."`
}

func (g *globals) loadConfig() (*config.Config, error) {
	cfg, err := config.Load(g.ConfigFile, sources.Kinds())
	if err != nil {
		return nil, err
	}
	return cfg.Select(g.Families)
}

// logger writes to standard error.
func (g *globals) logger() *slog.Logger { return g.loggerTo(os.Stderr) }

func (g *globals) loggerTo(w io.Writer) *slog.Logger {
	settings := promslog.Config{Writer: w, Level: promslog.NewLevel(), Format: promslog.NewFormat()}
	_, _ = settings.Level.Set(g.LogLevel), settings.Format.Set(g.LogFormat) // the flags take nothing that these refuse
	return promslog.New(&settings)
}

// exitStatus is how a command ends. Returned bare, it says that the command has already told the user why.
type exitStatus int

const (
	fine       exitStatus = 0
	failing    exitStatus = 1
	unreadable exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() { os.Exit(int(run(os.Args[1:]))) }

// newParser returns the parser that fills in line.
func newParser(line *commandLine) *kong.Kong {
	line.Discover = newDiscoverCommand(sources.Kinds())
	return kong.Must(line,
		kong.Name("dlqwatch"), kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.Vars{"version": versionLine()})
}

func run(args []string) exitStatus {
	var line commandLine
	command, err := newParser(&line).Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "dlqwatch: %v\n%s\n", err, helpFor(err))
		return unreadable
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.BindTo(ctx, (*context.Context)(nil))
	return statusAfter(command.Run(&line.globals))
}

// helpFor points past the default command, to which a mistyped one falls.
func helpFor(err error) string {
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil {
		if command := wrong.Context.Selected(); command != nil && command != command.Parent.DefaultCmd {
			return fmt.Sprintf("Run `dlqwatch %s --help` for its flags and examples.", command.Name)
		}
	}
	return "Run `dlqwatch --help` for the commands and their flags."
}

// statusAfter tells the user of a command's error, unless the command has.
func statusAfter(err error) exitStatus {
	if err == nil {
		return fine
	}
	if status, told := errors.AsType[exitStatus](err); told {
		return status
	}
	if invalid, ok := errors.AsType[decode.InvalidError](err); ok {
		fmt.Fprintln(os.Stderr, invalid)
		return failing
	}
	fmt.Fprintln(os.Stderr, "dlqwatch:", err)
	if errors.Is(err, context.Canceled) {
		return unreadable
	}
	return failing
}
