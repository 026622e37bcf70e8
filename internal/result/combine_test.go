package result

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

func TestIntervalHoldsOnlyWhatIsNew(t *testing.T) {
	snapshot := func(seconds int, durations ...uint64) *Snapshot {
		e := Event{Count: uint64(len(durations)), Latency: &Latency{}}
		for _, duration := range durations {
			e.Latency.Add(duration, duration/3)
			e.Groups = append(e.Groups, Group{Count: 1, Values: []Value{{Name: "long", Kind: fetch.Bool, Bits: duration / 1000}}})
		}
		e.Groups = MergeGroups(e.Groups)
		return &Snapshot{Elapsed: time.Duration(seconds) * time.Second, Events: []Event{e}}
	}
	recent := snapshot(3, 5, 9000, 20, 30).Since(snapshot(1, 5, 9000))
	e := recent.Events[0]
	if recent.Elapsed != 2*time.Second || e.Count != 2 || e.Latency.Min != 20 || e.Latency.Max != 30 || e.Latency.Total != 50 || len(e.Groups) != 1 || e.Groups[0].Count != 2 {
		t.Errorf("%+v\n%+v", e, e.Latency)
	}
}

func counted(name string, count uint64) Event { return Event{Name: name, Status: OK, Count: count} }

func listCounts(s *Snapshot) string {
	var words []string
	for _, e := range s.Events {
		words = append(words, fmt.Sprint(e.Name, "=", e.Count))
	}
	return strings.Join(words, " ")
}

func TestEventsMeetByKeyInAnyOrder(t *testing.T) {
	earlier := &Snapshot{Events: []Event{counted("f", 1), counted("g", 10), counted("f", 100)}}
	later := &Snapshot{Events: []Event{counted("new", 7), counted("g", 30), counted("f", 3), counted("f", 300)}}
	if got, want := listCounts(later.Since(earlier)), "new=7 g=20 f=2 f=200"; got != want {
		t.Errorf("the interval has %s; want %s", got, want)
	}
	earlier.Add(later)
	if got, want := listCounts(earlier), "f=4 g=40 f=400 new=7"; got != want {
		t.Errorf("the sum has %s; want %s", got, want)
	}
}

func TestASumThatLacksARunIsPartialInEitherOrder(t *testing.T) {
	skipped := Event{Name: "f", Status: Skipped, Reasons: []reason.Reason{reason.KernelRefused.Because("refused")}}
	for _, runs := range [][]Event{{skipped, counted("f", 5)}, {counted("f", 5), skipped}} {
		sum := &Snapshot{Events: runs[:1]}
		sum.Add(&Snapshot{Events: runs[1:]})
		if e := sum.Events[0]; e.Status != Partial || e.Count != 5 || e.ReasonText() != "refused" {
			t.Errorf("%+v", e)
		}
	}
}

func TestGroupsThatReadTheSameAreOneAndTiesGoByText(t *testing.T) {
	var groups []Group
	for _, v := range []Value{
		{Kind: fetch.Signed, Bits: 9}, {Kind: fetch.Unsigned, Bits: 9},
		{Kind: fetch.Signed, Bits: 10}, {Kind: fetch.Signed, Bits: 10, Size: 4},
		{Kind: fetch.Signed, Bits: math.MaxUint64}, {Kind: fetch.Signed, Bits: math.MaxUint64},
		{Kind: fetch.String, Text: []byte("9"), Bits: 1}, {Kind: fetch.String, Text: []byte("9"), Bits: 2},
		{Unavailable: reason.OptimizedOut.Because("gone"), Bits: 1}, {Unavailable: reason.OptimizedOut.Because("gone")},
		{Kind: fetch.String, Text: []byte("9"), Truncated: true},
	} {
		v.Name = "v"
		groups = append(groups, Group{Values: []Value{v}, Count: 1})
	}
	var got []string
	for _, g := range MergeGroups(groups) {
		got = append(got, fmt.Sprint(g.Count, " ", g.Key()))
	}
	if want := []string{`2 v="9"`, "2 v=-1", "2 v=10", "2 v=9", "2 v=<gone>", `1 v="9"...`}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestStacksAreKeyedByWhatTheyShow(t *testing.T) {
	key := func(cut string, frames ...*Frame) StackKey { return (&Stack{Frames: frames, Cut: cut}).Key() }
	f, g := &Frame{Function: "f"}, &Frame{Function: "g"}
	if key("", f, g) != key("", &Frame{Function: "f"}, &Frame{Function: "g"}) {
		t.Error("the same stack from two runs has two keys")
	}
	keys := []StackKey{key("", f, g), key("", g, f), key("deep", f, g), key("", f), key("", f, &Frame{Function: "g", Line: 1})}
	if len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) {
		t.Errorf("different stacks share a key: %x", keys)
	}
}
