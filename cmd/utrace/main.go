// Command utrace counts, samples and times what user-space programs do.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/binary/object"
	"utrace/internal/cli/keeper"
	"utrace/internal/render"
	"utrace/internal/run/process"
)

// exitOwnError is the status for any failure of utrace's own.
const exitOwnError = 125

// command is a subcommand. flags declares its flags and returns what runs it.
type command struct {
	name, summary, usage, examples string
	// takesCommand makes the first word that is not a flag start afterDash.
	takesCommand bool
	flags        func(*pflag.FlagSet) runner
}

// runner's error is printed, and ends utrace with exitOwnError unless the
// status is set too.
type runner func(args, afterDash []string) (exitStatus int, err error)

func commands() []command {
	return []command{
		statCommand,
		traceCommand,
		topCommand,
		listCommand,
		linesCommand,
		varsCommand,
		completionCommand(),
		checkCommand,
		versionCommand,
		helpCommand(),
	}
}

func main() {
	if keeper.Serve() {
		return
	}
	var status int
	err := object.Reading(func() (err error) {
		status, err = dispatch(os.Args[1:])
		return err
	})
	if err != nil {
		warn(err.Error())
		if failed, ok := errors.AsType[*process.StartError](err); ok {
			status = failed.Status
		} else if status == 0 {
			status = exitOwnError
		}
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	if len(args) == 0 {
		printOverview(os.Stderr)
		return exitOwnError, nil
	}
	name := args[0]
	switch name {
	case "-h", "--help":
		name = "help"
	case "-V", "--version":
		name = "version"
	}
	cmd, err := findCommand(name)
	if err != nil {
		return 0, err
	}
	flags, run := cmd.flagSet()
	err = flags.Parse(args[1:])
	if mistyped := checkDashes(flags, args[1:]); mistyped != nil {
		return 0, mistyped
	}
	switch {
	case errors.Is(err, pflag.ErrHelp):
		printCommandHelp(os.Stdout, cmd)
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("%w; see 'utrace help %s'", err, cmd.name)
	case cmd.takesCommand:
		return run(nil, flags.Args())
	case flags.ArgsLenAtDash() >= 0:
		return run(flags.Args()[:flags.ArgsLenAtDash()], flags.Args()[flags.ArgsLenAtDash():])
	}
	return run(flags.Args(), nil)
}

func findCommand(name string) (command, error) {
	var names []string
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd, nil
		}
		names = append(names, cmd.name)
	}
	return command{}, fmt.Errorf("unknown command %q; the commands are %s", name, strings.Join(names, ", "))
}

func (c command) flagSet() (*pflag.FlagSet, runner) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(!c.takesCommand)
	return flags, c.flags(flags)
}

// warn prints a message, which may quote names from a traced file.
func warn(message string) {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = render.Escape(line)
	}
	fmt.Fprintln(os.Stderr, "utrace:", strings.Join(lines, "\n"))
}
