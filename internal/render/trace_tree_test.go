package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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

// treeOf draws the hits of one thread. "+f@2/9" enters f at depth 2 with the return
// address 9, and "-f" ends the latest f. Names that start with "span" are spans.
func treeOf(script string) string {
	tree, entered := &Tree{Unfiltered: true}, map[string][]uint64{}
	var out []byte
	var now uint64
	for word := range strings.FieldsSeq(script) {
		name, place, _ := strings.Cut(word[1:], "@")
		hit := result.Hit{Event: name, Span: strings.HasPrefix(name, "span"), Opening: word[0] != '-', Timed: word[0] == '-'}
		if word[0] != '=' { // which enters at the same moment as the word before
			now++
		}
		if times := entered[name]; hit.Timed {
			hit.Time, entered[name] = times[len(times)-1], times[:len(times)-1]
		} else {
			hit.Time, entered[name] = now, append(times, now)
			_, _ = fmt.Sscanf(place, "%d/%d", &hit.Depth, &hit.Caller)
		}
		out = tree.AppendHit(out, &hit)
	}
	text := string(tree.AppendEnd(out, result.Summary{}))
	return strings.Join(strings.Fields(regexp.MustCompile(`(?m)^.*- +(0ns)?`).ReplaceAllString(text, "")), " ")
}

func TestTreeShowsEachCallOnce(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"a tail call under a kernel return probe", "+f@1/9 +g@1/0 +h@1/0 -h -g -f", "f { g { h } g } f"},
		{"a call where one was left", "+f@1/9 +g@1/0 +h@1/8 -h", "f { g (not timed) } f (not timed) h"},
		{"two events of one function", "+f@1/9 =g@1/9 +h@2/8 -h -f -g", "g { f { h } f } g"},
		{"the same, ending the other way round", "+f@1/9 =g@1/9 -g -f", "g { f { } g } f"},
		{"a span around calls", "+span@2/9 +f@2/8 -f +g@1/7 -g -span", "span { f g } span"},
		{"a span that starts in a call", "+f@1/9 +span@2 -f +g@1/8 -g -span", "f { span { } f g } span"},
		{"a span that ends in a call", "+span@1 +f@2/9 -span -f", "span { f { } span } f"},
		{"spans in a span", "+span@1 +span@2 +span@2 -span", "span { span (not timed) span } span (not timed)"},
		{"a fiber that comes back", "+f@5/9 +g@1/8 -g -f", "f (not timed) g f (resumed)"},
	} {
		if got := treeOf(c.script); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
}

// Hits may be lost, so any of them may come in any order but that of time.
func TestTreeClosesWhatItOpens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := &Tree{Unfiltered: rapid.Bool().Draw(t, "unfiltered")}
		var out []byte
		var entries []result.Hit
		for now := range uint64(rapid.IntRange(1, 40).Draw(t, "hits")) {
			var hit result.Hit
			if len(entries) > 0 && rapid.Bool().Draw(t, "ends") {
				i := rapid.IntRange(0, len(entries)-1).Draw(t, "which")
				hit, entries = entries[i], slices.Delete(entries, i, i+1)
				hit.Opening, hit.Filtered = false, rapid.Bool().Draw(t, "filtered")
				hit.Timed = !hit.Filtered
			} else {
				small := rapid.IntRange(0, 3)
				hit = result.Hit{Opening: true, Time: now, EventNumber: small.Draw(t, "event")}
				hit.Span = hit.EventNumber > 1
				hit.Depth, hit.Caller = int64(small.Draw(t, "depth")), uint64(small.Draw(t, "caller"))
				entries = append(entries, hit)
			}
			if rapid.IntRange(0, 9).Draw(t, "lost") != 9 {
				out = tree.AppendHit(out, &hit)
			}
		}
		if text := string(tree.AppendEnd(out, result.Summary{})); strings.Count(text, "{") != strings.Count(text, "}") {
			t.Fatal(text)
		}
	})
}
