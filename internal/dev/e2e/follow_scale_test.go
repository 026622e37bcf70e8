package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// wantArrivals compares the count with the crowd fixture's own.
func wantArrivals(t *testing.T, rows map[string]statRow, left result) {
	t.Helper()
	var own int64
	if _, err := fmt.Sscanf(left.Stdout, "arrivals %d", &own); err != nil {
		t.Fatalf("%v: %+v", err, left)
	}
	wantCount(t, rows, "crowd:arrive", own)
}

func TestGoingFileWideLosesAndDoublesNoHit(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--latency --returns=kernel"} {
		args := append(strings.Fields(flags), "-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c"))
		rows, left := statOf(t, append(args, "busy-children", "150", "forks", "5", "threads", "5")...)
		wantArrivals(t, rows, left)
		if !strings.Contains(left.Stderr, fileWideWords) {
			t.Errorf("%q: no notice in %q", flags, left.Stderr)
		}
	}
}

func TestBystanderIsNotCountedAfterGoingFileWide(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "crowd.c")
	tracer := start(t, "stat", "-j", "-e", "crowd:arrive", "--", program, "children", "70", "wait", "1", "forks", "2")
	if pid := tracerOf(t, awaitCrowd(tracer, "1")); pid != 0 {
		t.Errorf("the command is still traced by %d", pid)
	}
	runCommand(t, exec.Command(program, "forks", "9", "threads", "9")).mustSucceed(t)
	left := tracer.finish().mustSucceed(t)
	wantCount(t, parseStat(t, jsonLines(left.Stderr)), "crowd:arrive", 142)
	if strings.Contains(left.Stderr, "descendants were still running") {
		t.Errorf("a false note in %q", left.Stderr)
	}
}

func TestVeryManyThreads(t *testing.T) {
	t.Parallel()
	probe := []string{"-e", "crowd:arrive", "--", buildFollowed(t, "crowd.c")}
	rows, left := statOf(t, append(probe, "first-forks", "600", "forks", "2")...)
	wantArrivals(t, rows, left)
	if strings.Contains(left.Stderr, fileWideWords) {
		t.Errorf("threads need no file-wide probes: %q", left.Stderr)
	}
	wantPartial(t, statJSON(t, append(probe, "last-forks", "600")...), "crowd:arrive", "very many threads")
}

func TestManyNamedProcesses(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	bystander := serveFamily(t, program)
	var named []family
	var pids []string
	for range 65 {
		named = append(named, family{startCommand(t, exec.Command(program, "serve", "0"))})
	}
	for _, f := range named {
		f.waitFor("ready")
		pids = append(pids, f.Pid)
	}
	tracer := start(t, "stat", "-j", "-e", "family:tick", "-p", strings.Join(pids, ","), "--", "sh", "-c", "echo attached; cat")
	tracer.waitFor("attached")
	named[0].order("tick 2")
	named[64].order("threads 8")
	bystander.order("tick 100")
	left := tracer.finish().mustSucceed(t)
	if wantCount(t, parseStat(t, jsonLines(left.Stderr)), "family:tick", 10); !strings.Contains(left.Stderr, fileWideWords) {
		t.Errorf("no notice in %q", left.Stderr)
	}
}

// The probe is never hit, so all of the cost is that of following.
func TestFollowingIsOverhead(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "crowd.c")
	probe := "s=" + buildServing(t) + ":serve"
	overhead := func(flags ...string) int64 {
		report, left := runJSON(t, "stat", append(flags, "-e", probe, "--", program, "forks", "20")...)
		left.mustSucceed(t)
		return decodeLines[struct {
			Overhead int64 `json:"overhead_ns"`
		}](t, report)[0].Overhead
	}
	if followed, alone := overhead(), overhead("-i"); followed == 0 || alone != 0 {
		t.Errorf("the overhead is %d ns with following, and %d ns without", followed, alone)
	}

	tracer := start(t, "stat", "-j", "--max-overhead", "0.001", "-e", probe, "--", program, "forks", "20", "wait", "1")
	command := awaitCrowd(tracer, "1")
	tracer.waitFor("following children")
	eventually(t, "the tracer to go", func() bool { return tracerOf(t, command) == 0 })
	wantPartial(t, parseStat(t, jsonLines(tracer.finish().mustSucceed(t).Stderr)), "s", "not followed any more")
}
