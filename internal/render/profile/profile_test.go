package profile

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"utrace/internal/dev/fixture"
	"utrace/internal/fetch"
	"utrace/internal/result"
)

const awkward = `operator<<(a&, [u8; 4])]]></svg>"`

func stackOf(names ...string) *result.Stack {
	stack := &result.Stack{}
	for i, name := range names {
		stack.Frames = append(stack.Frames, &result.Frame{Function: name, Object: "/bin/app", File: "app.c", Line: 10 + i, Inlined: name == "inlined"})
	}
	return stack
}

func example() *result.Snapshot {
	cut := stackOf("malloc", "deep")
	cut.Cut = "too deep"
	values := []result.Value{{Name: "comm", Kind: fetch.String, Text: []byte("a\nb")}, {Name: "n", Kind: fetch.Unsigned, Bits: 7}}
	return &result.Snapshot{Events: []result.Event{{
		Name: "libc:malloc", Count: 100, Weight: 1000, Latency: &result.Latency{Self: 9000}, Overflow: 5,
		Groups: []result.Group{
			{Stack: stackOf("malloc", "inlined", "load", "main"), Count: 50, Weight: 100, Latency: &result.Latency{Self: 1000}},
			{Stack: stackOf("malloc", awkward, "main"), Count: 25, Weight: 200, Latency: &result.Latency{Self: 2000}},
			{Stack: stackOf("malloc", "main"), Values: values, Count: 12, Weight: 300, Latency: &result.Latency{Self: 2500}},
			{Stack: cut, Count: 8, Weight: 350, Latency: &result.Latency{Self: 3000}},
		},
	}}}
}

func written(t rapid.TB, write func(io.Writer, *result.Snapshot, Measure) error, snapshot *result.Snapshot, measure Measure) []byte {
	var out bytes.Buffer
	if err := write(&out, snapshot, measure); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestFoldedStacksAddUpToTheTotal(t *testing.T) {
	for measure, amounts := range map[Measure][]any{
		{}:                              {8, 5, 12, 50, 25},
		{Latency: true}:                 {3000, 500, 2500, 1000, 2000},
		{Latency: true, Value: "bytes"}: {350, 50, 300, 100, 200},
	} {
		want := fmt.Sprintf(`[cut: too deep];deep;malloc %d
[overflow] %d
comm="a\nb";main;malloc;n=7 %d
main;load;inlined;malloc %d
main;operator<<(a&, [u8, 4])]]></svg>";malloc %d
`, amounts...)
		if difference := cmp.Diff(want, string(written(t, WriteFolded, example(), measure))); difference != "" {
			t.Errorf("%+v: %s", measure, difference)
		}
	}
}

func TestPprofReadsTheProfile(t *testing.T) {
	data := written(t, WritePprof, example(), Measure{Latency: true, Value: "bytes"})
	parsed, err := pprof.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, sample := range parsed.Sample {
		text := fmt.Sprint(sample.Value, sample.Label)
		for _, location := range sample.Location {
			text += " |"
			for _, line := range location.Line {
				text += fmt.Sprintf(" %s:%d", line.Function.Name, line.Line)
			}
		}
		got = append(got, text)
	}
	want := []string{
		"[50 1000 100] map[event:[libc:malloc]] | malloc:10 | inlined:11 load:12 | main:13",
		"[25 2000 200] map[event:[libc:malloc]] | malloc:10 | " + awkward + ":11 | main:12",
		`[12 2500 300] map[comm:["a\nb"] event:[libc:malloc] n:[7]] | malloc:10 | main:11`,
		"[8 3000 350] map[event:[libc:malloc]] | malloc:10 | deep:11 | [cut: too deep]:0",
		"[5 500 50] map[event:[libc:malloc]] | [overflow]:0",
	}
	if difference := cmp.Diff(want, got); difference != "" || parsed.DefaultSampleType != "bytes" {
		t.Error(difference, parsed.DefaultSampleType)
	}
}

func TestValuesMayHaveTheNamesThatPprofUses(t *testing.T) {
	for _, name := range []string{"hits", "latency"} {
		snapshot := example()
		snapshot.Events[0].Groups[0].Values = []result.Value{{Name: "event", Kind: fetch.Unsigned, Bits: 7}}
		parsed, err := pprof.ParseData(written(t, WritePprof, snapshot, Measure{Latency: true, Value: name}))
		if err == nil {
			// The tool does this to whatever it opens.
			err = pprof.CompatibilizeSampleTypes([]*pprof.Profile{parsed})
		}
		if err != nil {
			t.Fatal(err)
		}
		shown, err := parsed.SampleIndexByName("")
		first := parsed.Sample[0]
		if err != nil || len(first.Value) != 3 || first.Value[shown] != 100 ||
			fmt.Sprint(first.Label) != "map[event:[libc:malloc] value_event:[7]]" {
			t.Errorf("--weight %s: %v\n%s", name, err, parsed)
		}
	}
}

func TestTimedFunctionsNestAndSpansStayApart(t *testing.T) {
	timed := func(name string, self uint64, stack ...string) result.Event {
		latency := &result.Latency{Total: 1000, Self: self}
		group := result.Group{Stack: stackOf(stack...), Count: 1, Latency: latency}
		return result.Event{Name: name, Span: name == "span", Count: 1, Latency: latency, Groups: []result.Group{group}}
	}
	snapshot := &result.Snapshot{Events: []result.Event{
		timed("app:main", 300, "main"), timed("app:f", 700, "f", "main"), timed("span", 50, "main"),
	}}
	if got := string(written(t, WriteFolded, snapshot, Measure{Latency: true})); got != "main 300\nmain;f 700\nspan;main 50\n" {
		t.Error(got)
	}
}

type svg struct {
	Start int64  `xml:"data-start,attr"`
	Size  int64  `xml:"data-size,attr"`
	Y     int    `xml:"y,attr"`
	Title string `xml:"title"`
	Inner []svg  `xml:"svg"`
}

func boxesOf(t rapid.TB, snapshot *result.Snapshot) []svg {
	var root svg
	if err := xml.Unmarshal(written(t, WriteFlameGraph, snapshot, Measure{}), &root); err != nil {
		t.Fatal(err)
	}
	return root.Inner[0].Inner
}

func TestEveryBoxLiesWithinItsCaller(t *testing.T) {
	name := rapid.OneOf(rapid.SampledFrom([]string{"a", "b", awkward, "\xff\x00\uffff"}), rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		event := result.Event{Name: name.Draw(t, "event")}
		for _, names := range rapid.SliceOfN(rapid.SliceOfN(name, 1, 5), 0, 10).Draw(t, "stacks") {
			event.Groups = append(event.Groups, result.Group{Stack: stackOf(names...), Count: uint64(len(names))})
			event.Count += uint64(len(names))
		}
		boxes := boxesOf(t, &result.Snapshot{Events: []result.Event{event}})
		if boxes[0].Size != int64(event.Count) {
			t.Fatalf("the root holds %d of %d hits", boxes[0].Size, event.Count)
		}
		for _, box := range boxes[1:] {
			if !slices.ContainsFunc(boxes, func(caller svg) bool {
				return caller.Y == box.Y-rowHeight && caller.Start <= box.Start && box.Start+box.Size <= caller.Start+caller.Size
			}) {
				t.Fatalf("%+v has no caller", box)
			}
		}
	})
}

func TestALargeGraphKeepsItsWidestBoxes(t *testing.T) {
	event := result.Event{}
	for i := range uint64(maxBoxes) {
		event.Groups = append(event.Groups, result.Group{Stack: stackOf("leaf", fmt.Sprintf("%05d", i)), Count: i + 1})
		event.Count += i + 1
	}
	boxes := boxesOf(t, &result.Snapshot{Events: []result.Event{event}})
	if last := boxes[len(boxes)-1]; len(boxes) != maxBoxes || boxes[0].Size != int64(event.Count) || last.Size != maxBoxes/2+1 {
		t.Errorf("%d boxes, from %+v to %+v", len(boxes), boxes[0], last)
	}
}

// The browser runs a second script, which uses the graph and writes down what it sees.
func TestABrowserZoomsAndSearches(t *testing.T) {
	const user = `<script><![CDATA[
const seen = [];
const find = (text) => [...document.querySelectorAll("#frames > svg")].find((e) => e.textContent.includes(text));
const share = (text) => Math.round(100 * find(text).firstChild.nextSibling.getBoundingClientRect().width / find("all").firstChild.nextSibling.getBoundingClientRect().width);
seen.push(share("operator"));
find("operator").dispatchEvent(new MouseEvent("click"));
seen.push(share("operator"), share("load"), find("operator").lastChild.textContent.length);
window.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
seen.push(share("load"));
for (const query of ["<<(a&", "^ma"]) {
  document.querySelector("input").value = query;
  document.querySelector("input").dispatchEvent(new Event("input"));
  seen.push(document.querySelectorAll(".match").length, document.getElementById("detail").textContent);
}
document.documentElement.setAttribute("data-seen", seen.join("|"));
]]></script></svg>`
	graph := strings.TrimSuffix(string(written(t, WriteFlameGraph, example(), Measure{})), "</svg>\n")
	path := filepath.Join(t.TempDir(), "graph.svg")
	if err := os.WriteFile(path, []byte(graph+user), 0o644); err != nil {
		t.Fatal(err)
	}
	page := fixture.Tool(t, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--user-data-dir="+t.TempDir(), "--dump-dom", "file://"+path)
	want := fmt.Sprintf(`data-seen="25|100|0|%d|50|1|Matched: 25 hits, 25.00%%|6|Matched: 95 hits, 95.00%%"`, len(awkward))
	if !strings.Contains(page, want) {
		t.Errorf("want %s in %.400s", want, page)
	}
}
