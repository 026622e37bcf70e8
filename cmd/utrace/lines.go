package main

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/render"
	"utrace/internal/resolve"
)

var linesCommand = command{
	name:    "lines",
	summary: "Show source, with a number on each line that can be probed",
	usage:   "[FLAGS] TARGET:FUNC[:FROM-TO] | TARGET:FILE[:FROM-TO]",
	examples: `utrace lines ./app:checkout
		utrace lines ./app:cart.c:80-100
		utrace lines -s ~/src/glibc libc:_int_malloc`,
	flags: linesFlags,
}

func linesFlags(flags *pflag.FlagSet) runner {
	inspection := addInspectFlags(flags, "line")
	return func(args, _ []string) (int, error) {
		last := -1
		if len(args) == 1 {
			var err error
			if args[0], last, err = cutRange(args[0]); err != nil {
				return 0, err
			}
		}
		return inspection.run(args, func(in *resolve.Inspector, out *bufio.Writer) error {
			listings, err := in.Lines(last)
			for _, listing := range listings {
				for _, note := range listing.Notes {
					warn(note)
				}
				if inspection.asJSON {
					printLineRows(out, listing)
				} else {
					printListing(out, listing)
				}
			}
			return err
		})
	}
}

// cutRange takes the end off :FROM-TO or :FROM+COUNT. last is -1 if there is none.
func cutRange(text string) (point string, last int, err error) {
	colon := strings.LastIndexByte(text, ':')
	sign := colon + 1 + strings.IndexAny(text[colon+1:], "-+")
	if sign <= colon+1 {
		return text, -1, nil
	}
	from, fromErr := strconv.ParseUint(text[colon+1:sign], 10, 31)
	to, toErr := strconv.ParseUint(text[sign+1:], 10, 31)
	switch {
	case fromErr == nil && sign+1 == len(text):
		return text[:sign], -1, nil
	case fromErr != nil || toErr != nil:
		return text, -1, nil
	case text[sign] == '+':
		return text[:sign], int(from + max(to, 1) - 1), nil
	case to < from:
		return "", 0, fmt.Errorf("the range %s ends before it starts", text[colon+1:])
	}
	return text[:sign], int(to), nil
}

func printLineRows(out io.Writer, listing resolve.Listing) {
	for _, line := range listing.Lines {
		printJSONLine(out, struct {
			File      string `json:"file"`
			Function  string `json:"function,omitempty"`
			Line      int    `json:"line"`
			Relative  int    `json:"relative"`
			Probeable bool   `json:"probeable"`
			Text      string `json:"text"`
		}{listing.File, listing.Function, line.Number, line.Number - listing.Declared, line.Probeable, line.Text})
	}
}

func printListing(out io.Writer, listing resolve.Listing) {
	heading := listing.File
	if listing.Function != "" {
		heading = fmt.Sprintf("%s at %s:%d", listing.Function, listing.File, listing.Declared)
	}
	fmt.Fprintln(out, render.Escape(heading))
	for _, line := range listing.Lines {
		number := ""
		if line.Probeable {
			number = strconv.Itoa(line.Number - listing.Declared)
		}
		// Eight columns before the text keep its tabs aligned.
		parts := strings.Split(line.Text, "\t")
		for i, part := range parts {
			parts[i] = render.Escape(part)
		}
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("%6s  %s", number, strings.Join(parts, "\t")), " "))
	}
}
