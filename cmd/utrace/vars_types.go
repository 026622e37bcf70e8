package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"utrace/internal/dwarf/variable"
	"utrace/internal/render"
	"utrace/internal/resolve"
)

// typeRow is one answer of vars --type. A size or an offset that is not known is null.
type typeRow struct {
	Type        string          `json:"type"`
	AliasOf     string          `json:"alias_of,omitempty"`
	Size        *int64          `json:"size"`
	Members     []memberRow     `json:"members"`
	Enumerators []enumeratorRow `json:"enumerators,omitempty"`
}

type memberRow struct {
	Name   string              `json:"name"`
	Kind   variable.MemberKind `json:"kind"`
	Type   string              `json:"type,omitempty"`
	Offset *int64              `json:"offset"`
	Size   *int64              `json:"size"`
	// BitOffset counts from the lowest bit of the byte at Offset.
	BitOffset *int64      `json:"bit_offset,omitempty"`
	Bits      int64       `json:"bits,omitempty"`
	Tag       json.Number `json:"tag,omitempty"`
	Members   []memberRow `json:"members,omitempty"`
}

type enumeratorRow struct {
	Name  string      `json:"name"`
	Value json.Number `json:"value"`
}

func showType(inspection *inspectFlags, args []string, name string) (int, error) {
	if strings.TrimSpace(name) == "" || len(args) != 1 {
		return 0, errors.New("expected a type and one TARGET, as in --type 'struct item' ./app")
	}
	inspection.pointIsOptional = true
	return inspection.run(args, func(in *resolve.Inspector, out *bufio.Writer) error {
		layouts, err := in.Layouts(name)
		for _, layout := range layouts {
			if row := newTypeRow(layout); inspection.asJSON {
				printJSONLine(out, row)
			} else {
				row.print(out)
			}
		}
		return err
	})
}

func ifKnown(n int64) *int64 {
	if n < 0 {
		return nil
	}
	return &n
}

func newTypeRow(layout variable.Layout) typeRow {
	row := typeRow{Type: layout.Name, AliasOf: layout.Alias, Size: ifKnown(layout.Size),
		Members: memberRows(layout.Members)}
	for _, e := range layout.Enumerators {
		row.Enumerators = append(row.Enumerators, enumeratorRow{e.Name, json.Number(e.Value)})
	}
	return row
}

func memberRows(members []variable.Member) []memberRow {
	rows := []memberRow{}
	for _, m := range members {
		row := memberRow{
			Name: m.Name, Kind: m.Kind, Type: m.Type, Offset: ifKnown(m.Offset >> 3), Size: ifKnown(m.Size),
			Bits: m.Bits, Tag: json.Number(m.Tag), Members: memberRows(m.Members),
		}
		if m.Bits > 0 && m.Offset >= 0 {
			row.BitOffset = new(m.Offset % 8)
		}
		rows = append(rows, row)
	}
	return rows
}

func numberOr(n *int64, unknown string) string {
	if n == nil {
		return unknown
	}
	return strconv.FormatInt(*n, 10)
}

func (r typeRow) print(out io.Writer) {
	heading := r.Type
	if r.AliasOf != "" {
		heading += " = " + r.AliasOf
	}
	fmt.Fprintf(out, "%s, size %s\n", render.Escape(heading), numberOr(r.Size, "unknown"))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(r.Members) > 0 {
		fmt.Fprintln(table, "    OFFSET\tSIZE\tMEMBER\tTYPE")
	}
	for _, m := range r.Members {
		m.print(table, 0)
	}
	for _, e := range r.Enumerators {
		fmt.Fprintf(table, "    %s\t%s\n", render.Escape(e.Name), e.Value)
	}
	_ = table.Flush() // the caller's buffer keeps the error
}

func (m memberRow) print(table io.Writer, depth int) {
	offset, size := numberOr(m.Offset, "varies"), numberOr(m.Size, "?")
	if m.BitOffset != nil {
		offset, size = fmt.Sprintf("%s:%d", offset, *m.BitOffset), fmt.Sprintf(":%d", m.Bits)
	}
	name, description := cmp.Or(m.Name, "(unnamed)"), m.Type
	switch m.Kind {
	case variable.BaseMember, variable.TagMember:
		name = "(" + string(m.Kind) + ")"
	case variable.VariantMember:
		description = "if the tag is " + cmp.Or(m.Tag.String(), "any other")
	}
	fmt.Fprintf(table, "    %s\t%s\t%s%s\t%s\n", offset, size, strings.Repeat("  ", depth), render.Escape(name),
		render.Escape(description))
	for _, member := range m.Members {
		member.print(table, depth+1)
	}
}
