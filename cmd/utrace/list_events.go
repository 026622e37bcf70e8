package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/render"
)

// eventRow is an event in one file, as list shows it.
type eventRow struct {
	Event   string       `json:"event"`
	Kind    string       `json:"kind"`
	Path    string       `json:"path"`
	Sites   []siteRow    `json:"sites"`
	Skipped []skippedRow `json:"skipped,omitempty"`
	Notes   []string     `json:"notes,omitempty"`
}

type siteRow struct {
	Offset      uint64     `json:"offset"`
	Address     uint64     `json:"address"`
	Site        string     `json:"site"`
	Function    string     `json:"function"`
	File        string     `json:"file"`
	Line        int        `json:"line"`
	Role        string     `json:"role"`
	Instruction string     `json:"instruction"`
	Moved       int64      `json:"moved"`
	Cost        string     `json:"cost"`
	Semaphore   uint64     `json:"semaphore,omitempty"`
	Types       []string   `json:"types,omitempty"`
	Values      []valueRow `json:"values,omitempty"`
}

type valueRow struct {
	Name        string      `json:"name"`
	Type        string      `json:"type,omitempty"`
	Unavailable string      `json:"unavailable,omitempty"`
	ReasonCode  reason.Code `json:"reason_code,omitempty"`
}

type skippedRow struct {
	Site       string      `json:"site"`
	Reason     string      `json:"reason"`
	ReasonCode reason.Code `json:"reason_code"`
}

// eventRows has several rows only if the event's target is several files.
func eventRows(event *plan.Event) []*eventRow {
	var files []*plan.File
	var rows []*eventRow
	rowOf := func(file *plan.File) *eventRow {
		if !slices.Contains(files, file) {
			files = append(files, file)
			rows = append(rows,
				&eventRow{Event: event.Name, Kind: event.Kind, Path: file.Path, Sites: []siteRow{}, Notes: event.Notes})
		}
		return rows[slices.Index(files, file)]
	}
	for _, site := range event.Sites {
		row := rowOf(site.File)
		row.Sites = append(row.Sites, newSiteRow(site))
	}
	for _, skip := range event.Skipped {
		row := rowOf(skip.File)
		row.Skipped = append(row.Skipped, skippedRow{skip.Label, skip.Reason.Text, skip.Reason.Code})
	}
	return rows
}

func newSiteRow(site plan.Site) siteRow {
	row := siteRow{
		Offset: site.Offset, Address: site.Address, Site: site.Label, Function: site.Function,
		File: site.SourceFile, Line: site.Line, Role: site.Role.String(), Instruction: site.Instruction,
		Moved: site.Moved, Cost: site.Cost.String(), Semaphore: site.Semaphore, Types: site.ArgumentTypes,
	}
	for _, value := range site.Values {
		row.Values = append(row.Values,
			valueRow{value.Name, value.TypeName, value.Unavailable.Text, value.Unavailable.Code})
	}
	return row
}

// print puts the event on a line of its own, so that it can be copied, and
// indents all else.
func (r *eventRow) print(w io.Writer) {
	fmt.Fprintln(w, render.Escape(r.Event))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, site := range r.Sites {
		cells := site.cells(r.Path)
		for i, cell := range cells {
			cells[i] = render.Escape(cell)
		}
		fmt.Fprintln(table, "  "+strings.TrimRight(strings.Join(cells, "\v"), "\v"))
	}
	_ = table.Flush() // w keeps the error
	for _, skipped := range r.Skipped {
		fmt.Fprintf(w, "  skipped %s: %s\n", render.Escape(skipped.Site), render.Escape(skipped.Reason))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "  note: %s\n", render.Escape(note))
	}
}

func (s siteRow) cells(path string) []string {
	var role, source, moved, arguments string
	if s.Role != plan.Hit.String() {
		role = s.Role
	}
	if s.File != "" {
		source = fmt.Sprintf("%s:%d", s.File, s.Line)
	}
	if s.Moved != 0 {
		moved = fmt.Sprintf(", moved %+d", s.Moved)
	}
	if len(s.Types) > 0 {
		arguments = "(" + strings.Join(s.Types, ", ") + ")"
	}
	values := make([]string, len(s.Values))
	for i, value := range s.Values {
		values[i] = value.Name + ": " + cmp.Or(value.Unavailable, value.Type)
	}
	return []string{
		fmt.Sprintf("%s+%#x", path, s.Offset), role, s.Site, source, s.Instruction,
		"[" + s.Cost + moved + "]", arguments, strings.Join(values, "; "),
	}
}
