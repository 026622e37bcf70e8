package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"utrace/internal/cli/output"
	"utrace/internal/render/format"
)

// outputFlags say where a report goes, and in which format.
type outputFlags struct {
	command          format.Command
	path, formatName string
	json             bool
	// format is set by settleFormat.
	format *format.Format
}

func addOutputFlags(flags *pflag.FlagSet, command format.Command) *outputFlags {
	o := &outputFlags{command: command}
	flags.StringVarP(&o.path, "output", "o", "", "write to `FILE`; - is standard output")
	flags.BoolVarP(&o.json, "json", "j", false, "write one JSON object per line")
	flags.StringVar(&o.formatName, "format", "", "write in this `FORMAT`: "+command.Names())
	return o
}

// settleFormat applies -j, and -x if csv is set, and defaults to a table.
func (o *outputFlags) settleFormat(csv bool) (err error) {
	name := o.formatName
	for implied, asked := range map[*format.Format]bool{format.JSON: o.json, format.CSV: csv} {
		if asked && name != "" && name != implied.Name {
			return errors.New("-j, -x and --format each choose the format: give one of them")
		}
		if asked {
			name = implied.Name
		}
	}
	o.format, err = o.command.Find(cmp.Or(name, format.Table.Name))
	return err
}

// write is the whole life of the output of a command that traces nothing.
func (o *outputFlags) write(print func(io.Writer) (status int, err error)) (int, error) {
	out, err := output.Open(o.path, os.Stdout)
	if err == nil {
		err = out.Begin()
	}
	if err != nil {
		return 0, err
	}
	status, err := print(out)
	return status, out.End(err)
}

func (o *outputFlags) goesToTerminal(standard *os.File) bool {
	return o.path == "" && isTerminal(standard) || o.path == "-" && isTerminal(os.Stdout)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
