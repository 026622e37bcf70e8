package render

import (
	"slices"
	"strings"
	"testing"

	"utrace/internal/result"
)

func TestTreeClosesCallsThatWereLeft(t *testing.T) {
	tree := &Tree{}
	var out []byte
	for _, hit := range []result.Hit{
		{Event: "outer", Opening: true, Time: 1, Depth: 10, Caller: 1},
		{Event: "thrower", Opening: true, Time: 2, Depth: 20, Caller: 2},
		{Event: "marker"},
		{Event: "jumper", Opening: true, Time: 3, Depth: 20, Caller: 3},
		{Event: "target", Opening: true, Time: 4, Depth: 20, Caller: 3},
		{Event: "target", Timed: true, Time: 4},
		{Event: "jumper", Timed: true, Time: 3},
		{Event: "filtered", Opening: true, Time: 5, Depth: 20, Caller: 4},
	} {
		out = tree.AppendHit(out, &hit)
	}
	var got []string
	for line := range strings.Lines(string(tree.AppendEnd(out, result.Summary{}))) {
		got = append(got, strings.TrimSpace(strings.ReplaceAll(line[strings.LastIndex(line, "- ")+2:], "0ns", "")))
	}
	want := []string{"outer {", "thrower {", "marker", "} thrower (not timed)", "jumper {", "target", "} jumper", "} outer (not timed)"}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestTreeShowsTheCallThatThrew(t *testing.T) {
	tree := &Tree{Unfiltered: true}
	var out []byte
	for _, hit := range []result.Hit{
		{Event: "catcher", Opening: true, Time: 1, Depth: 10},
		{Event: "thrower", Opening: true, Time: 2, Depth: 20},
		{Event: "catcher", Timed: true, Time: 1},
	} {
		out = tree.AppendHit(out, &hit)
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if !slices.EqualFunc(lines, []string{" catcher {", "   thrower (not timed)", " } catcher"}, strings.HasSuffix) {
		t.Errorf("%q", lines)
	}
}
