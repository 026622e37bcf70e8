package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const manDescription = `utrace counts, samples and times what user-space programs do, through the kernel's uprobes.
It probes functions, source lines and SDT markers in programs that it starts or that are already running.
A probe lives as long as the command that names it.
Attaching needs root, or CAP_BPF and CAP_PERFMON; utrace check says what this machine allows.`

const manEnding = `.SH EXIT STATUS
The traced command's own, or 128 plus its signal.
126 and 127 when it cannot be run or found.
125 for an error of utrace's own.
1 when list finds nothing.
.SH ENVIRONMENT
.TP
.B DEBUGINFOD_URLS
Servers to ask for debug info that is not on this machine.
.TP
.B NO_COLOR
Always holds: utrace prints no colour.
.TP
.B XDG_CACHE_HOME
Holds the index of markers, under utrace.
.SH SEE ALSO
The full manual in /usr/share/doc/utrace,
.BR perf\-probe (1),
.BR bpftrace (8)
`

// manPage is made from the same text as the help, so the two cannot differ.
func manPage() string {
	var page strings.Builder
	verbatim := func(text string) {
		fmt.Fprintf(&page, ".PP\n.EX\n%s\n.EE\n", roff(strings.TrimRight(text, "\n")))
	}
	fmt.Fprintf(&page, ".TH UTRACE 1 \"\" \"utrace %s\"\n.SH NAME\nutrace \\- trace user-space programs\n", version)
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B utrace\nCOMMAND [FLAGS]\n.SH DESCRIPTION\n%s\n.SH PROBES\n", manDescription)
	verbatim(strings.TrimPrefix(probeHelp, "Probes:\n"))
	page.WriteString(".SH COMMANDS\n")
	for _, cmd := range commands() {
		fmt.Fprintf(&page, ".SS %s\n%s.\n", roff(cmd.synopsis()), roff(strings.TrimSuffix(cmd.summary, ".")))
		flags, _ := cmd.flagSet()
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden {
				return
			}
			names := "--" + flag.Name
			if flag.Shorthand != "" {
				names = "-" + flag.Shorthand + ", " + names
			}
			value, usage := pflag.UnquoteUsage(flag)
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(names), roff(value), roff(usage))
		})
		if cmd.examples != "" {
			verbatim(indent(cmd.examples))
		}
	}
	return page.String() + manEnding
}

// roff keeps text as it is, down to the dashes and quotes that a reader may paste.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "\n.",
		"\n\\&.").Replace("\n" + text)
	return text[1:]
}
