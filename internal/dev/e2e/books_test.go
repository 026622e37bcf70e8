package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"utrace/internal/dev/fixture"
)

func buildBooks(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"books/books.c"}, Flags: []string{"-O2", "-pthread"}})
}

// bookRow is a statRow with what explains it.
type bookRow struct {
	statRow
	Code     string `json:"reason_code"`
	Notes    []string
	Interval float64
	Runtime  int64 `json:"event-runtime"`
}

func bookRows(t *testing.T, args ...string) []bookRow {
	t.Helper()
	report, rest := runJSON(t, "stat", args...)
	rest.mustSucceed(t)
	return decodeLines[bookRow](t, report)
}

// fullPipe returns a pipe that takes no byte until its filling has been read.
func fullPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	size, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	if err == nil {
		_, err = writer.WriteString(strings.Repeat(" ", size))
	}
	if err != nil {
		t.Fatal(err)
	}
	return reader, writer
}

func TestHitsAfterTheEndDoNotCount(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"item", "item n=$arg1"} {
		program := buildBooks(t)
		target := startReady(t, program, "serve")
		reader, writer := fullPipe(t)
		// The report cannot be written, so the run ends long before it is last read.
		command := utraceCommand(t, "stat", "-j", "-o-", "-I", "1", "-e", program+":"+probe, "-p", target.Pid,
			"--", "sh", "-c", "echo $$ attached >&2; read -r _")
		command.Stdout = writer
		tracing := startCommand(t, command)
		writer.Close()
		tracing.waitFor("attached")
		target.send("3\n")
		target.waitFor("made 3")
		tracing.send("\n")
		eventually(t, "the run to end", func() bool { return hasStopped(t, tracing.Pid) })
		target.send("500\n")
		target.waitFor("made 500")

		report, _ := io.ReadAll(reader)
		tracing.finish()
		var count int64
		for _, row := range decodeLines[bookRow](t, string(report)) {
			count += row.Count
		}
		if count != 3 {
			t.Errorf("%s: %d hits; want 3", probe, count)
		}
	}
}

func TestIntervalsAddUp(t *testing.T) {
	t.Parallel()
	const each, threads = 6000, 4
	program := buildBooks(t)
	for _, flags := range [][]string{
		{"--groups=4000", "-e", program + ":item n=$arg1"},
		{"--latency", "-e", program + ":item n=$arg1 $retval"},
		{"--by", "stack", "-e", program + ":item n=$arg1"},
	} {
		var total int64
		for _, row := range bookRows(t, slices.Concat(flags, []string{"-I", "5", "--", program, "burst", fmt.Sprint(each)})...) {
			sum := row.Overflow
			for _, group := range row.Groups {
				sum += group.Count
			}
			if sum != row.Count {
				t.Errorf("%q at %.3f s: groups and overflow make %d of %d", flags, row.Interval, sum, row.Count)
			}
			total += row.Count
		}
		if total != each*threads {
			t.Errorf("%q: the intervals make %d; want %d", flags, total, each*threads)
		}
	}
}

func TestCallsWithoutAReturnAreInOneIntervalEach(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	var total int
	for _, row := range bookRows(t, "-I", "1", "-e", program+":abandon%return $arg1", "--", program, "abandon", "900") {
		for _, note := range row.Notes {
			var calls int
			if _, err := fmt.Sscanf(note, "%d call", &calls); err == nil {
				total += calls
			}
		}
	}
	if total != 900 {
		t.Errorf("the intervals have %d calls without a return; want 900", total)
	}
}

func TestTheLastIntervalIsNotEmpty(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	rows := bookRows(t, "-I", "50", "-d", "100ms", "-e", program+":item", "-p", startReady(t, program, "serve").Pid)
	// A busy machine may drop a tick, but adds none.
	if last := rows[len(rows)-1]; len(rows) > 2 || last.Runtime < 5e6 {
		t.Errorf("%d intervals, the last of %d ns", len(rows), last.Runtime)
	}
}

func TestFullTablesOfCallsAreNamed(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	// Large values make the table of open calls small.
	timed := func(function string, scenario ...string) bookRow {
		probe := program + ":" + function + " $arg2:string"
		return bookRows(t, append([]string{"--latency", "--strlen=4K", "-e", probe, "--", program}, scenario...)...)[0]
	}
	calls := 3000 + 256*possibleCPUs(t)
	row := timed("descend", "deep", fmt.Sprint(calls))
	if l := row.Latency; row.Code != "call_table_full" || l.Unfinished == 0 || l.Calls+l.Unfinished != int64(calls) {
		t.Errorf("a recursion deeper than the table: %+v", row)
	}
	if row := timed("descend", "deep", "1000"); row.Status != "ok" || row.Latency.Calls != 1000 {
		t.Errorf("a recursion that fits: %+v", row)
	}
	if row := timed("abandon", "abandon", fmt.Sprint(calls)); row.Status != "ok" || row.Latency.Calls != 1 {
		t.Errorf("a table that drops only abandoned calls: %+v", row)
	}

	row = bookRows(t, "--latency", "--returns=kernel", "-e", program+":descend", "--", program, "deep", "100")[0]
	if row.Latency.Calls != 64 || !strings.Contains(strings.Join(row.Notes, "\n"), "table of return probes") {
		t.Errorf("a recursion deeper than the kernel's return probes: %+v", row)
	}
}

func TestFullTablesOfThreadsAreNamed(t *testing.T) {
	t.Parallel()
	program, threads := buildBooks(t), 8400+256*possibleCPUs(t)
	row := bookRows(t, "-i", "-e", program+":span_start..span_end", "--", program, "spans", fmt.Sprint(threads))[0]
	if row.Code != "call_table_full" || !strings.Contains(row.Reason, "open spans") || row.Count != int64(threads) {
		t.Errorf("%+v", row)
	}
}

func TestAFunctionThatPopsItsArgumentsSaysSo(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"books/pops.c"}})
	rows := bookRows(t, "--latency", "-e", program+":popper", "-e", program+":call_popper", "--", program)
	if popper := rows[0]; popper.Count != 100 || popper.Status != "partial" || popper.Code != "pops_arguments" {
		t.Errorf("%+v", popper)
	}
	if caller := rows[1]; caller.Status != "ok" || caller.Latency.Calls != 100 {
		t.Errorf("%+v", caller)
	}
}

func TestTimesInATimeNamespace(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	for _, offset := range []string{"100000", "-5"} {
		command := utraceCommand(t, "trace", "-j", "-o", "/dev/stderr", "--stack", "-e", program+":item", "--", program, "clock")
		inside := exec.Command("unshare", append([]string{"--time", "--fork", "--monotonic=" + offset}, command.Args...)...)
		inside.Env = command.Env
		left := runCommand(t, inside).mustSucceed(t)
		var before, after int64
		if _, err := fmt.Sscan(left.Stdout, &before, &after); err != nil {
			t.Fatal(err)
		}
		rows, _ := parseTrace(t, left.Stderr)
		if len(rows) != 1 || rows[0].Time < before || rows[0].Time > after || !strings.Contains(left.Stderr, `"main"`) {
			t.Errorf("offset %s: want one hit from main between %d and %d:\n%s", offset, before, after, left.Stderr)
		}
	}
}

func possibleCPUs(t *testing.T) int {
	t.Helper()
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		t.Fatal(err)
	}
	return cpus
}
