package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

const probeHelp = `Probes:
  [NAME=][TARGET:]POINT [[NAME=]VALUE[:TYPE] ...] [if CONDITION]

  TARGET     a path, a short name such as zsh or libc, or a glob; by default
             the traced program
  POINT      FUNC, a glob, FUNC%return, FUNC+BYTES, FUNC:LINES, FILE:LINE,
             0xADDRESS, %[PROVIDER:]MARKER, or POINT..POINT
  VALUE      a variable (item->name, argv[argc - 1], m["key"]), $arg1, $retval,
             $error, $params, $goid, %REGISTER, @SYMBOL, (end - start), len(x),
             ((struct conn *)p)->fd, or after(VALUE) for memory at the return
  TYPE       s8 to s64, u8 to u64, x8 to x64, f32, f64, string, symbol,
             bytes[N], hex[N] or TYPE[N], where N may be a value
  CONDITION  comparisons such as n > len(s), p != nil or s ~ "*text*", joined by
             &&, || and !
`

const overviewExamples = `utrace stat -e 'zsh:z*' -- zsh -c true
utrace stat -e 'libc:malloc bytes=$arg1' --hist bytes -- ls
utrace stat --latency -e 'server:main.(*Store).Get' -p 4242 -d 10s
utrace trace -e 'libc:getenv name=$arg1:string' -- ls
utrace list`

// helpCommand is a function because a variable could not refer to commands().
func helpCommand() command {
	return command{
		name:     "help",
		summary:  "Explain a command, with examples",
		usage:    "[COMMAND]",
		examples: "utrace help stat",
		flags: func(flags *pflag.FlagSet) runner {
			man := flags.Bool("man", false, "print the manual page, in roff")
			return func(args, _ []string) (int, error) { return runHelp(args, *man) }
		},
	}
}

func runHelp(args []string, man bool) (int, error) {
	if man {
		_, err := fmt.Print(manPage())
		return 0, err
	}
	if len(args) == 0 {
		printOverview(os.Stdout)
		return 0, nil
	}
	cmd, err := findCommand(args[0])
	if err == nil {
		printCommandHelp(os.Stdout, cmd)
	}
	return 0, err
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "utrace counts, samples and times what user-space programs do.\n\n"+
		"Usage: utrace COMMAND [FLAGS]\n\nCommands:\n")
	for _, cmd := range commands() {
		fmt.Fprintf(w, "  %-11s %s\n", cmd.name, cmd.summary)
	}
	fmt.Fprintf(w, "\n%s\nExamples:\n%s\n\n'utrace help COMMAND' lists a command's flags.\n", probeHelp,
		indent(overviewExamples))
}

func printCommandHelp(w io.Writer, cmd command) {
	fmt.Fprintf(w, "%s.\n\nUsage: %s\n", strings.TrimSuffix(cmd.summary, "."), cmd.synopsis())
	if flags, _ := cmd.flagSet(); flags.HasFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", flags.FlagUsagesWrapped(100))
	}
	if cmd.takesCommand {
		fmt.Fprintf(w, "\n%s", probeHelp)
	}
	if cmd.examples != "" {
		fmt.Fprintf(w, "\nExamples:\n%s\n", indent(cmd.examples))
	}
}

func (c command) synopsis() string {
	prefix := "utrace " + c.name + " "
	return strings.TrimSpace(prefix + strings.TrimPrefix(c.usage, prefix))
}

func indent(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = "  " + strings.TrimSpace(line)
	}
	return strings.Join(lines, "\n")
}
