package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/resolve"
	"utrace/internal/spec"
)

// inspectFlags are what lines and vars share.
type inspectFlags struct {
	resolve.Options
	asJSON bool
	output string
	// pointIsOptional lets the argument be just a target.
	pointIsOptional bool
}

func addInspectFlags(flags *pflag.FlagSet, row string) *inspectFlags {
	f := &inspectFlags{}
	flags.BoolVarP(&f.asJSON, "json", "j", false, "write one JSON object for each "+row)
	flags.StringVarP(&f.output, "output", "o", "-", "write to `FILE`")
	flags.VarP((*pidsFlag)(&f.Scope.PIDs), "pid", "p", "look in the files that the processes `PID,...` map")
	flags.StringArrayVarP(&f.SourceDirs, "source", "s", nil, "also look for source files in `DIR` (repeatable)")
	flags.StringArrayVar(&f.DebugDirs, "debug-dir", nil, "also look for debug files in `DIR` (repeatable)")
	flags.BoolVar(&f.NoDemangle, "no-demangle", false, "print C++ and Rust names as the linker has them")
	return f
}

func (f *inspectFlags) run(args []string, show func(*resolve.Inspector, *bufio.Writer) error) (int, error) {
	if len(args) != 1 {
		return 0, errors.New("expected one TARGET:POINT, such as ./app:main")
	}
	target, point, err := spec.ParsePoint(args[0])
	if f.pointIsOptional && !strings.Contains(args[0], ":") {
		target, point, err = args[0], spec.Point{}, nil
	}
	if err != nil {
		return 0, err
	}
	if isTerminal(os.Stderr) {
		f.Progress = os.Stderr
	}
	inspector, err := resolve.Inspect(target, point, f.Options)
	if err != nil {
		return 0, err
	}
	defer inspector.Close()
	return (&outputFlags{path: f.output}).write(func(w io.Writer) (int, error) {
		out := bufio.NewWriter(w)
		return 0, errors.Join(show(inspector, out), out.Flush())
	})
}

// printJSONLine leaves a write error for the buffer's Flush to report.
func printJSONLine(out io.Writer, row any) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(row)
}
