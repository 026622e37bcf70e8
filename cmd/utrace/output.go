package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"utrace/internal/cli/output"
)

// outputFlags say where a report goes, and in which format.
type outputFlags struct {
	path, format string
	json         bool
	formats      []string
}

func addOutputFlags(flags *pflag.FlagSet, formats ...string) *outputFlags {
	o := &outputFlags{formats: formats}
	flags.StringVarP(&o.path, "output", "o", "", "write to `FILE`; - is standard output")
	flags.BoolVarP(&o.json, "json", "j", false, "write one JSON object per line")
	flags.StringVar(&o.format, "format", "", "write in this `FORMAT`: "+strings.Join(formats, ", "))
	return o
}

// settleFormat applies -j, and -x if csv is set, and defaults to a table.
func (o *outputFlags) settleFormat(csv bool) error {
	for format, asked := range map[string]bool{"json": o.json, "csv": csv} {
		if asked && o.format != "" && o.format != format {
			return errors.New("-j, -x and --format each choose the format: give one of them")
		}
		if asked {
			o.format = format
		}
	}
	if o.format == "" {
		o.format = "table"
	}
	if !slices.Contains(o.formats, o.format) {
		return fmt.Errorf("--format takes %s here, not %q", strings.Join(o.formats, ", "), o.format)
	}
	return nil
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
