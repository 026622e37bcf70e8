package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/render"
	"utrace/internal/resolve"
)

var varsCommand = command{
	name:    "vars",
	summary: "Show the variables at each copy of a point, and which can be read",
	usage:   "[FLAGS] TARGET:POINT",
	examples: `utrace vars ./app:checkout:8
		utrace vars --externs ./app:cart.c:88
		utrace vars libc:malloc
		utrace vars --type 'struct item' ./app`,
	flags: varsFlags,
}

type variableRow struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Available bool   `json:"available"`
	// Reason says why it is not, or what limits one that is.
	Reason     string      `json:"reason,omitempty"`
	ReasonCode reason.Code `json:"reason_code,omitempty"`
}

type scopeRow struct {
	Site    string        `json:"site"`
	Address uint64        `json:"address"`
	Inlined string        `json:"inlined,omitempty"`
	File    string        `json:"file"`
	Line    int           `json:"line"`
	Vars    []variableRow `json:"vars"`
}

func varsFlags(flags *pflag.FlagSet) runner {
	externs := flags.Bool("externs", false, "add the globals of the point's source file")
	typeName := flags.String("type", "", "show the members and offsets of the type `NAME`; POINT is then optional")
	inspection := addInspectFlags(flags, "site")
	flags.BoolVar(&inspection.NoInlines, "no-inlines", false, "leave out the inlined copies of functions")
	return func(args, _ []string) (int, error) {
		if flags.Changed("type") {
			return showType(inspection, args, *typeName)
		}
		return inspection.run(args, func(in *resolve.Inspector, out *bufio.Writer) error {
			scopes, err := in.Variables(*externs)
			for _, scope := range scopes {
				row := scopeRow{scope.Site, scope.Address, scope.Inlined, scope.File, scope.Line, []variableRow{}}
				for _, value := range scope.Variables {
					row.Vars = append(row.Vars, newVariableRow(value))
				}
				if inspection.asJSON {
					printJSONLine(out, row)
				} else {
					row.print(out)
				}
			}
			return err
		})
	}
}

const keptAtEntry = "saved by a probe at the function's entry"

func newVariableRow(value fetch.Value) variableRow {
	row := variableRow{Name: value.Name, Type: value.TypeName, Reason: value.Unavailable.Text,
		ReasonCode: value.Unavailable.Code}
	row.Available = !value.Unavailable.IsSet() && (len(value.Members) == 0 || value.Kind == fetch.Choice)
	for _, step := range value.Expr {
		switch step {
		case fetch.Step{Op: fetch.Require, Arg: fetch.OptimizedOut}:
			row.Reason, row.ReasonCode = "only on some hits", reason.SomeHitsOnly
		case fetch.Step{Op: fetch.Require, Arg: fetch.BeganUnseen}:
			row.Reason, row.ReasonCode = cmp.Or(row.Reason, keptAtEntry), cmp.Or(row.ReasonCode, reason.KeptAtEntry)
		}
	}
	for _, member := range value.Members {
		part := newVariableRow(member)
		row.Available = row.Available || part.Available
		if !row.isLimited() {
			row.Reason, row.ReasonCode = cmp.Or(part.Reason, row.Reason), cmp.Or(part.ReasonCode, row.ReasonCode)
		}
	}
	if row.Available && row.isLimited() && len(value.Members) > 0 {
		row.Reason, row.ReasonCode = "partly unavailable", reason.PartlyUnavailable
	}
	return row
}

// isLimited reports whether the reason says that something may not be read.
func (r variableRow) isLimited() bool { return r.Reason != "" && r.Reason != keptAtEntry }

func (r scopeRow) print(out io.Writer) {
	heading := fmt.Sprintf("%s at %s:%d", r.Site, r.File, r.Line)
	if r.Inlined != "" {
		heading += ", in an inlined copy of " + r.Inlined
	}
	fmt.Fprintln(out, render.Escape(heading))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, v := range r.Vars {
		fmt.Fprintf(table, "    %s\t%s", render.Escape(v.Name), render.Escape(v.Type))
		if v.Reason != "" {
			fmt.Fprintf(table, "  (%s)", v.Reason)
		}
		fmt.Fprintln(table)
	}
	if len(r.Vars) == 0 {
		fmt.Fprintln(table, "    (no variables)")
	}
	_ = table.Flush() // the caller's buffer keeps the error
}
