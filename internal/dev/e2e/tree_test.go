package e2e

import (
	"regexp"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"utrace/internal/dev/fixture"
)

func buildCalls(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"tree/calls.c"}, Flags: []string{"-O2", "-g"}})
}

// drawnTree is the lines of a tree, less their columns, on one line.
func drawnTree(t *testing.T, args ...string) string {
	t.Helper()
	lines := run(t, append([]string{"trace", "--tree"}, args...)...).mustSucceed(t).Stdout
	lines = regexp.MustCompile(`(?m)^ *\S+ calls +\d+ +\d+ +(\S*[\d.]+[num]?s\S* )?|calls:`).ReplaceAllString(lines, "")
	return strings.Join(strings.Fields(lines), " ")
}

func TestTreeNestsTailCalls(t *testing.T) {
	t.Parallel()
	const want = "outer { middle { leaf } middle } outer after_call { leaf leaf } after_call " +
		"sometimes sometimes { leaf } sometimes through { leaf } through"
	const probes = "calls:outer,calls:middle,calls:leaf,calls:after_call,calls:sometimes,calls:through"
	for _, returns := range []string{"auto", "instructions", "kernel"} {
		if got := drawnTree(t, "--returns="+returns, "-e", probes, "--", buildCalls(t), "tails"); got != want {
			t.Errorf("--returns=%s:\ngot  %s\nwant %s", returns, got, want)
		}
	}
}

func TestTreeShowsSpansAndSecondNamesOnce(t *testing.T) {
	t.Parallel()
	for probes, want := range map[string]string{
		"span=calls:outer..through,calls:after_call": "span { after_call } span",
		"first=calls:outer,second=calls:outer":       "second { first } second",
	} {
		if got := drawnTree(t, "-e", probes, "--", buildCalls(t), "tails"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", probes, got, want)
		}
	}
}

// The probe that reads no value may move, so that the two events begin apart and end together.
func TestTreeTimesBothEventsOfOneName(t *testing.T) {
	t.Parallel()
	got := drawnTree(t, "-e", "calls:outer n,calls:outer", "--", buildCalls(t), "tails")
	if !strings.Contains(got, "outer n=1") || strings.Contains(got, "not timed") {
		t.Error(got)
	}
}

func TestGroupsShowTheirUnfinishedCalls(t *testing.T) {
	t.Parallel()
	table := run(t, "stat", "--latency", "-e", "calls:through n", "--", buildCalls(t), "jump").mustSucceed(t).Stderr
	if !strings.Contains(table, "n=1  (1 timed, 2 unfinished)") {
		t.Error(table)
	}
}

func TestTimeProfilesCountEachMomentOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		probes string
		words  []string
	}{
		{"calls:nested,calls:outer,calls:after_call,calls:leaf", []string{"nested"}},
		{"calls:recurse", []string{"recurse", "20"}},
	} {
		args := append([]string{"--latency", "--raw", "-e", c.probes, "--", buildCalls(t)}, c.words...)
		profile, err := pprof.ParseData(inFormat(t, "stat", "pprof", args...))
		if err != nil {
			t.Fatal(err)
		}
		flat := map[string]int64{}
		var sum int64
		for _, sample := range profile.Sample {
			flat[sample.Location[0].Line[0].Function.Name] += sample.Value[1]
			sum += sample.Value[1]
		}
		// The fixture has one thread, and nested sleeps for 2 ms itself and for 6 ms in leaf.
		if sum == 0 || sum > profile.DurationNanos || c.words[0] == "nested" && (flat["nested"] < 2e6 || flat["leaf"] < 6e6) {
			t.Errorf("%s: a run of %d ns has the flat times %v", c.probes, profile.DurationNanos, flat)
		}
	}
}
