package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"utrace/internal/dev/fixture"
)

// inFormat returns what a subcommand, which must succeed, writes in a format.
func inFormat(t *testing.T, subcommand, format string, args ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), format)
	run(t, slices.Concat([]string{subcommand, "--format", format, "-o", path}, args)...).mustSucceed(t)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestProfilesAreWeighted(t *testing.T) {
	t.Parallel()
	program := stackFixture(t, "gcc", "-O2", "-g")
	// leaf gets 1 from direct, and 4 from each thread.
	args := []string{"-i", "-e", program + ":leaf n", "--weight", "n", "--", program, "direct", "thread", "thread"}

	folded := string(inFormat(t, "stat", "folded", args...))
	if !strings.Contains(folded, ";main;direct;inlined;leaf 1\n") || !strings.Contains(folded, ";threaded;leaf 8\n") || strings.Count(folded, "\n") != 2 {
		t.Errorf("folded stacks:\n%s", folded)
	}
	var graph struct {
		Titles []string `xml:"svg>svg>title"`
	}
	if err := xml.Unmarshal(inFormat(t, "stat", "flamegraph", args...), &graph); err != nil || !slices.Contains(graph.Titles, "threaded (8 n, 88.89%)") {
		t.Errorf("the flame graph has %q (%v)", graph.Titles, err)
	}
	profile, err := pprof.ParseData(inFormat(t, "stat", "pprof", append([]string{"--latency"}, args...)...))
	if err != nil {
		t.Fatal(err)
	}
	if first := profile.Sample[0]; len(profile.Sample) != 2 || first.Value[0] != 2 || first.Value[2] != 8 || first.Location[1].Line[0].Function.Name != "threaded" {
		t.Errorf("the profile is\n%s", profile)
	}
}

type timelineEvent struct {
	Name, Ph string
	Ts, Dur  float64
	Pid, Tid int
	Args     map[string]any
}

func TestTimelineSlicesNestOnTheirTracks(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Name: "app", Sources: []string{"examples/cart.c"}, Flags: []string{"-g", "-O2"}})
	var timeline struct{ TraceEvents []timelineEvent }
	// The span starts in one call of cost and ends outside it, so it cannot nest with those.
	content := inFormat(t, "trace", "perfetto", "-i", "--latency", "-e", "outer=app:checkout count,inner=app:cost $retval", "-e", "line=app:cart.c:21 item->name",
		"-e", "span=app:cost..cart.c:21", "--", program)
	if err := json.Unmarshal(content, &timeline); err != nil {
		t.Fatalf("%v in\n%s", err, content)
	}
	events := slices.DeleteFunc(timeline.TraceEvents, func(e timelineEvent) bool { return e.Ph == "M" })
	outer := events[len(events)-1]
	var got []string
	for _, e := range events {
		delete(e.Args, "utrace")
		got = append(got, fmt.Sprint(e.Name, " ", e.Ph, " ", e.Args))
		if e.Ts < outer.Ts || e.Ts+e.Dur > outer.Ts+outer.Dur || (e.Tid == outer.Tid) == (e.Name == "span") {
			t.Errorf("%+v is misplaced beside %+v", e, outer)
		}
	}
	var want []string
	for _, item := range [][]any{{900, "tea"}, {2900, "kettle"}, {1300, "cup"}} {
		want = append(want, fmt.Sprintf("inner X map[retval:%v]", item[0]), "span X map[]", fmt.Sprintf("line i map[item->name:%v]", item[1]))
	}
	if want = append(want, "outer X map[count:3]"); !slices.Equal(got, want) {
		t.Errorf("events %q, want %q", got, want)
	}
}
