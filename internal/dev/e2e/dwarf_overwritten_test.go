package e2e

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

const (
	overwrittenSource = "dwarf/overwritten.c"
	notOnRecord       = "overwritten, and the start of this call is not on record"
)

// numbersOf counts hits by their value of number, or by why it has none.
func numbersOf(row statRow) map[string]int64 {
	counts := map[string]int64{}
	for _, group := range row.Groups {
		if reason := group.Unavailable["number"]; reason != "" {
			counts[reason] += group.Count
		} else {
			counts[fmt.Sprint(group.Values["number"])] += group.Count
		}
	}
	return counts
}

func TestOverwrittenParameters(t *testing.T) {
	eachBuild(t, overwrittenSource+" dwarf/sink.c", cCompilers, []string{"-g -O2"}, func(t *testing.T, program string) {
		nested := markedPoint(t, overwrittenSource, "nested")
		wantValues(t, program, []valueCase{
			{nested + " depth name", `{"depth":0,"name":"d"} {"depth":1,"name":"cd"} {"depth":2,"name":"bcd"} {"depth":3,"name":"abcd"}`},
			{nested + " *name if depth == 2", `{"*name":98}`},
		}, "--", program, "nest")

		eachOnce := map[string]int64{}
		for number := range 2000 {
			eachOnce[fmt.Sprint(number)] = 1
		}
		probe := "p=" + program + ":" + markedPoint(t, overwrittenSource, "around") + " number"
		for mode, want := range map[string]map[string]int64{
			"threads": eachOnce,
			"fork":    {"7": 1, notOnRecord: 1},
			"share":   {"2": 1, notOnRecord: 1},
		} {
			row := statJSON(t, "-e", probe, "--", program, mode)["p"]
			if got := numbersOf(row); !maps.Equal(got, want) || row.Sites != 1 {
				t.Errorf("%s, at %d sites: got %v, want %v", mode, row.Sites, got, want)
			}
		}

		for _, v := range decodeLines[varsRow](t, run(t, "vars", "-j", program+":"+nested).mustSucceed(t).Stdout)[0].Vars {
			if !v.Available || !strings.Contains(v.Reason, "entry") {
				t.Errorf("vars says %+v", v)
			}
		}
	})
}

func TestOverwrittenParametersAreNeverStale(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := fixture.Build(t, fixture.Program{Sources: []string{overwrittenSource, "dwarf/sink.c"}, Flags: []string{"-g", "-O2"}})
		probe := func(mark string) string {
			return mark + "=" + program + ":" + markedPoint(t, overwrittenSource, mark) + " number"
		}
		target := startCommand(t, exec.Command(program, "serve"))
		target.waitFor("inside")
		served := 0
		serve := func() {
			served++
			target.send("\n")
			eventually(t, "an answer", func() bool { return strings.Count(target.Stdout.String(), "served") == served })
		}

		late := attachStat(t, attach, "-e", probe("around"), "-p", target.Pid)
		target.send("\n")
		serve()
		rows, _ := finishStat(t, late)
		if got, want := numbersOf(rows["around"]), (map[string]int64{notOnRecord: 1, "2": 1}); !maps.Equal(got, want) {
			t.Errorf("after attaching in mid-call: got %v, want %v", got, want)
		}

		// The guard detaches the hot probe at the entry, and leaves the line's.
		guarded := attachStat(t, attach, "-e", probe("seldom"), "-p", target.Pid, "--max-overhead", "1")
		eventually(t, "the detach", func() bool { serve(); return strings.Contains(guarded.Stderr.String(), "detached") })
		serve()
		rows, _ = finishStat(t, guarded)
		got := numbersOf(rows["seldom"])
		if got[notOnRecord] == 0 || got[notOnRecord]+got["100"] != int64(served-1) {
			t.Errorf("%d hits around a detach gave %v", served-1, got)
		}
	})
}
