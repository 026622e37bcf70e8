package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildSupplied(t *testing.T) string {
	t.Helper()
	flags := []string{"-O1", "-pthread", "-fno-stack-clash-protection"}
	return fixture.Build(t, fixture.Program{Sources: []string{"books/supplied.c"}, Flags: flags})
}

func TestNoReadWaitsForAPageThatTheTargetSupplies(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"missing", "minor", "fuse"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			program := buildSupplied(t)
			probe := program + ":look text=$arg1:string number=*$arg2:u64"
			report, rest := runJSON(t, "trace", "--latency", "--stack", "-e", probe, "--", program, kind, t.TempDir())
			if rest.mustSucceed(t).Stdout != "h after 1\n" {
				t.Errorf("the program printed %q", rest.Stdout)
			}
			var got []string
			for _, row := range decodeLines[struct {
				Args  map[string]any
				Codes map[string]string `json:"unavailable_codes"`
			}](t, report) {
				got = append(got, fmt.Sprint(row.Args, row.Codes))
			}
			const withheld = "map[number:<nil> text:<nil>] map[number:page_not_supplied text:page_not_supplied]"
			// The number is the bytes of "here".
			want := []string{withheld, withheld, "map[number:1701995880 text:here] map[]"}
			if !slices.Equal(got[:len(got)-1], want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

func TestNoStackWaitsForAPageThatTheTargetSupplies(t *testing.T) {
	t.Parallel()
	program := buildSupplied(t)
	tracing := start(t, "trace", "--stack", "-e", program+":look", "--", program, "stack")
	for hits := 1; hits <= 3; hits++ {
		eventually(t, "a stack", func() bool { return strings.Count(tracing.Stdout.String(), "under_a_hole") == hits })
		tracing.send("\n")
	}
	if left := tracing.finish().mustSucceed(t); !strings.Contains(left.Stdout, "done") {
		t.Errorf("the output is:\n%s", left.Stdout)
	}
}

func TestUntouchedPagesAreReadWhileMappingsChange(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"books/untouched.c"}, Flags: []string{"-O1", "-pthread"}})
	groups := statJSON(t, "-e", program+":look text=$arg1:string", "--", program)[program+":look"].Groups
	// The kernel offers no lookup that waits for the lock, so the scheduler decides
	// how many reads give up. Each of those must say so.
	var read, givenUp int64
	for _, group := range groups {
		if group.Values["text"] == "here" {
			read += group.Count
		} else if group.Unavailable["text"] == "unreadable memory" {
			givenUp += group.Count
		}
	}
	if read == 0 || read+givenUp != 2000 {
		t.Errorf("%+v", groups)
	}
}
