package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

func buildSamples(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"samples/samples.c"}, Flags: []string{"-O2", "-pthread"}})
}

func wantGroups(t *testing.T, row statRow, name string, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for _, group := range row.Groups {
		got[fmt.Sprint(group.Values[name])] += group.Count
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s by %s, wanted (-) and got (+):\n%s", row.Event, name, diff)
	}
}

func TestCountsByValue(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		row := statJSON(t, attach, "-e", "samples:item text=$arg2:string", "--by", "comm,site", "--", buildSamples(t), "items", "41")["samples:item"]
		wantGroups(t, row, "text", map[string]int64{"apple": 11, "pear": 10, "a rather long pineapple": 10, "<nil>": 10})
		wantGroups(t, row, "comm", map[string]int64{"samples": 41})
		wantGroups(t, row, "site", map[string]int64{"item+0": 41})
		if len(row.Groups) != 4 || row.Groups[0].Count != 11 {
			t.Errorf("not four groups, most frequent first: %+v", row.Groups)
		}
	})
}

func TestFullTableKeepsTotalsExact(t *testing.T) {
	t.Parallel()
	row := statJSON(t, "-e", "samples:item $arg1", "--groups", "100", "--", buildSamples(t), "items", "1000")["samples:item"]
	if row.Count != 1000 || len(row.Groups) != 100 || row.Overflow != 900 {
		t.Errorf("count %d, %d groups, overflow %d", row.Count, len(row.Groups), row.Overflow)
	}
}

func TestHistogramOfAValue(t *testing.T) {
	t.Parallel()
	type bucket struct{ Min, Max, Count int64 }
	var want []bucket
	for n := int64(-10); n < 4990; n++ {
		low := int64(1) << bits.Len64(uint64(max(n, -n))) / 2
		b := bucket{low, max(2*low-1, 0), 0}
		if n < 0 {
			b = bucket{-b.Max, -b.Min, 0}
		}
		if len(want) == 0 || want[len(want)-1].Min != b.Min {
			want = append(want, b)
		}
		want[len(want)-1].Count++
	}
	report, _ := runJSON(t, "stat", "-e", "samples:item n=$arg1", "--hist", "n", "--", buildSamples(t), "items", "5000")
	if diff := cmp.Diff(want, decodeLines[struct{ Hist struct{ Buckets []bucket } }](t, report)[0].Hist.Buckets); diff != "" {
		t.Error(diff)
	}
}

// sample restates what the fixture passes.
type sample struct {
	n    int64
	text string
	real float64
}

func TestConditionsRunInTheKernel(t *testing.T) {
	t.Parallel()
	const text, real, single = "$arg2:string", "*$arg3:f64", "*$arg4:f32"
	conditions := map[string]func(sample) bool{
		"$arg1 < -3":                     func(s sample) bool { return s.n < -3 },
		"$arg1 >= 0 && $arg1 <= 7":       func(s sample) bool { return s.n >= 0 && s.n <= 7 },
		"$arg1:u8 > 200":                 func(s sample) bool { return uint8(s.n) > 200 },
		"!($arg1 != 5 && !($arg1 == 6))": func(s sample) bool { return s.n == 5 || s.n == 6 },
		text + ` == "apple"`:             func(s sample) bool { return s.text == "apple" },
		text + ` == "appl"`:              func(sample) bool { return false },
		text + ` != "pear"`:              func(s sample) bool { return s.text != "pear" && s.text != "" },
		text + ` ~ "a*"`:                 func(s sample) bool { return strings.HasPrefix(s.text, "a") },
		text + ` ~ "*apple"`:             func(s sample) bool { return strings.HasSuffix(s.text, "apple") },
		text + ` ~ "*long pineapple"`:    func(s sample) bool { return len(s.text) > 9 },
		text + ` == "pear" || $arg1 > 9`: func(s sample) bool { return s.text == "pear" || s.n > 9 },
		`!(` + text + ` == "pear")`:      func(s sample) bool { return s.text != "pear" && s.text != "" },
		real + " < -1.1":                 func(s sample) bool { return s.real < -1.1 },
		real + " >= 0":                   func(s sample) bool { return s.real >= 0 },
		real + " != 0.25":                func(s sample) bool { return s.real != 0.25 },
		single + " <= 0.5":               func(s sample) bool { return s.real <= 0.5 },
		`$comm == "samples" && $pid > 0`: func(sample) bool { return true },
	}
	var args []string
	want := map[string]int64{}
	for condition, holds := range conditions {
		name := fmt.Sprint("c", len(want))
		args, want[name] = append(args, "-e", name+"=samples:item if "+condition), 0
		for i := range int64(40) {
			s := sample{i - 10, []string{"apple", "pear", "a rather long pineapple", ""}[i%4], float64(i-10) / 4}
			if i%10 == 9 {
				s.real = math.NaN()
			}
			if holds(s) {
				want[name]++
			}
		}
	}
	args = append(args, "-e", "unreadable=samples:item if "+text+` == "pear"`, "-e", "results=samples:item%return if $retval > 20 && $arg1 < 15")
	want["unreadable"], want["results"] = 10, 4
	report, _ := runJSON(t, "stat", append(args, "--", buildSamples(t), "items", "40")...)
	for _, row := range decodeLines[struct {
		Event            string
		Count, Undecided int64
	}](t, report) {
		if row.Count != want[row.Event] || row.Event == "unreadable" && row.Undecided != 10 {
			t.Errorf("%+v; want %d, from %q", row, want[row.Event], args)
		}
		delete(want, row.Event)
	}
	if len(want) > 0 {
		t.Errorf("no rows for %v", want)
	}
}

func TestLikelySlipsInConditionsAreNoted(t *testing.T) {
	t.Parallel()
	program := buildSamples(t)
	for condition, want := range map[string]string{
		`$arg2:string == "app*"`: "wildcard", `$arg2:string == 5`: "address", `$arg2:string == “pear”`: "typographic",
		`$arg1:s32 == "3"`: "character", `$arg1 == -1`: "$arg1:s32", `$arg1 < 0`: "$arg1:s32",
		`$arg1:s64 < 0 && $arg1 > 0 && $arg2:string ~ "app*" && $arg2:string != 0`: "",
	} {
		left := run(t, "list", program+":item if "+condition)
		if all := left.Stdout + left.Stderr; !strings.Contains(all, want) || want == "" && strings.Contains(all, "note") {
			t.Errorf("%s: %+v; want %q", condition, left, want)
		}
	}
}

func TestKeysKeepApartFromValuesOfTheirName(t *testing.T) {
	t.Parallel()
	row := statJSON(t, "-e", "samples:item comm=$arg1 site=$arg1 $pid", "--by", "comm,site,pid", "--", buildSamples(t), "items", "1")["samples:item"]
	for name, want := range map[string]string{"comm": "-10", "$comm": "samples", "site": "-10", "$site": "item+0", "$pid": "<nil>"} {
		wantGroups(t, row, name, map[string]int64{want: 1})
	}
}

func TestManyEventsOnOneSite(t *testing.T) {
	t.Parallel()
	var args []string
	for i := range 70 {
		args = append(args, "-e", fmt.Sprintf("e%d=samples:item if $arg1 < %d", i, i))
	}
	rows := statJSON(t, append(args, "--", buildSamples(t), "items", "100")...)
	for i := range 70 {
		wantCount(t, rows, fmt.Sprint("e", i), int64(i+10))
	}
}

func TestCSVHasPerfsFieldsAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	left := run(t, "stat", "-x,", "-o", "-", "-e", "samples:item text=$arg2:string if $arg1 == 7", "--", buildSamples(t), "texts").mustSucceed(t)
	rows, err := csv.NewReader(strings.NewReader(left.Stdout)).ReadAll()
	if err != nil || len(rows) != 2 {
		t.Fatalf("%v in:\n%s", err, left.Stdout)
	}
	if row := rows[0]; row[0] != "1" || row[1] != "" || row[2] != "samples:item" || row[4] != "100.00" {
		t.Errorf("the event's row is %q", row)
	}
	if want := `samples:item{text="=\x1b[2J\"\\,\n\xff\u009bé"}`; rows[1][2] != want {
		t.Errorf("the group is %s; want %s", rows[1][2], want)
	}
}

func TestRepeatsGiveTheMean(t *testing.T) {
	t.Parallel()
	// The runs make 10, 20 and 30 calls.
	const script = `echo >>"$1"; exec "$0" items $(wc -l <"$1")0`
	program := buildSamples(t)
	report, _ := runJSON(t, "stat", "-r", "3", "--latency", "-e", program+":item", "--", "sh", "-c", script, program, t.TempDir()+"/runs")
	row := decodeLines[struct {
		Count, Runs, Total int64
		Variance           float64
		Latency            statLatency
	}](t, report)[0]
	if row.Count != 20 || row.Runs != 3 || row.Total != 60 || row.Variance != 28.87 || row.Latency.Calls != 60 {
		t.Errorf("%+v", row)
	}
}

func TestSpansNestByStackAndReportWhatStaysOpen(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		row := statJSON(t, attach, "-e", "s=samples:begin..end n=$arg1", "--", buildSamples(t), "spans")["s"]
		timed := map[string]int64{}
		for _, group := range row.Groups {
			timed[fmt.Sprint(group.Values["n"])] = group.Latency.Calls
		}
		want := map[string]int64{"101": 0, "102": 1, "3": 1, "2": 1, "1": 1, "0": 1}
		if diff := cmp.Diff(want, timed); diff != "" || row.Count != 6 || row.Latency.Unfinished != 1 {
			t.Errorf("%+v\n%s", row, diff)
		}
	})
}

func TestSelfTimeLeavesOutTimedCallees(t *testing.T) {
	t.Parallel()
	rows := statJSON(t, "--latency", "-e", "samples:naps,samples:nap,again=samples:naps", "--", buildSamples(t), "naps")
	inner := rows["samples:nap"].Latency
	for _, outer := range []statLatency{rows["samples:naps"].Latency, rows["again"].Latency} {
		// Only the clamping of a negative time to 0 can upset the sum.
		if outer.Calls != 2 || inner.Calls != 4 || inner.Self != inner.Total || outer.Self+inner.Total < outer.Total || outer.Self > max(outer.Total-inner.Total, 0)+outer.Correction {
			t.Errorf("outer %+v\ninner %+v", outer, inner)
		}
	}
}
