package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// attachStat returns once the probes are set. The run lasts until finishStat.
func attachStat(t *testing.T, args ...string) *running {
	t.Helper()
	args = append([]string{"stat", "-j", "-o", "-"}, args...)
	tracer := start(t, append(args, "--", "sh", "-c", "echo attached; cat")...)
	tracer.waitFor("attached")
	return tracer
}

func finishStat(t *testing.T, tracer *running) (map[string]statRow, string) {
	t.Helper()
	left := tracer.finish().mustSucceed(t)
	return parseStat(t, jsonLines(left.Stdout)), left.Stderr
}

func TestLiveProcesses(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		first, second, bystander := serveFamily(t, program), serveFamily(t, program), serveFamily(t, program)
		tracer := attachStat(t, attach, "-e", "family:tick", "-p", first.Pid+","+second.Pid+","+first.Pid)
		first.order("tick 1")
		first.order("vfork 2")
		second.order("threads 4")
		second.order("fork 8")
		bystander.order("tick 16")
		if bystander.isPatched("during") {
			t.Error("the bystander is patched")
		}
		rows, messages := finishStat(t, tracer)
		wantCount(t, rows, "family:tick", 5)
		if !strings.Contains(messages, "-f follows them") {
			t.Errorf("no word of the children in %q", messages)
		}
		if first.isPatched("after") {
			t.Error("a breakpoint stayed")
		}
	})
}

func TestFollowTakesPresentAndFutureDescendants(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		parent := family{startCommand(t, exec.Command("sh", "-c", `"$0" serve 0; true`, program))}
		parent.waitFor("ready")
		bystander := serveFamily(t, program)
		tracer := attachStat(t, attach, "-e", "family:tick", "-f", "-p", parent.Pid)
		for _, order := range []string{"tick 1", "vfork 2", "thread-fork 4", "orphan 8", "spawn 16"} {
			parent.order(order)
			bystander.order(order)
		}
		rows, _ := finishStat(t, tracer)
		wantCount(t, rows, "family:tick", 31)
	})
}

func TestAllProcessesAndTwoTracers(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildFamily(t)
		first, second := serveFamily(t, program), serveFamily(t, program)
		all := attachStat(t, attach, "-e", "t="+program+":tick", "-a", "--by", "pid")
		one := attachStat(t, "-e", "t="+program+":tick", "-p", first.Pid)
		first.order("tick 3")
		second.order("tick 40")
		rows, _ := finishStat(t, one)
		wantCount(t, rows, "t", 3)
		first.order("tick 500")
		rows, _ = finishStat(t, all)
		wantGroups(t, rows["t"], "pid", map[string]int64{first.Pid: 503, second.Pid: 40})
	})
}

func TestBpftraceOnTheSameSite(t *testing.T) {
	t.Parallel()
	program := buildFamily(t)
	target := serveFamily(t, program)
	script := `mount -t tracefs none /sys/kernel/tracing; mount -t debugfs none /sys/kernel/debug; exec bpftrace -p "$0" -e "$1"`
	probes := fmt.Sprintf(`uprobe:%s:tick { @n = count(); } uprobe:%[1]s:rare { exit(); } interval:ms:50 { printf("running\n"); }`, program)
	peer := startCommand(t, exec.Command("unshare", "-m", "sh", "-c", script, target.Pid, probes))
	peer.waitFor("running")
	tracer := attachStat(t, "--no-move", "-e", "family:tick", "-p", target.Pid)
	target.order("spin 1")
	rows, _ := finishStat(t, tracer)
	wantCount(t, rows, "family:tick", 50000)
	if left := peer.wait(); !strings.Contains(left.Stdout, "@n: 50000") {
		t.Errorf("bpftrace says:\n%s%s", left.Stdout, left.Stderr)
	}
}

func TestRunEndsWithTheProcessOrTheDuration(t *testing.T) {
	t.Parallel()
	target := serveFamily(t, buildFamily(t))
	wantCount(t, statJSON(t, "-e", "family:tick", "-p", target.Pid, "-d", "50ms"), "family:tick", 0)

	tracer := start(t, "stat", "-j", "-o", "-", "-I", "10", "-e", "family:tick", "-p", target.Pid)
	tracer.waitFor("interval")
	target.order("spin 2")
	target.finish()
	var sum int64
	for _, row := range decodeLines[statRow](t, tracer.wait().mustSucceed(t).Stdout) {
		sum += row.Count
	}
	if sum != 100000 {
		t.Errorf("the intervals add up to %d", sum)
	}
	if left := run(t, "stat", "-e", "family:tick", "-p", target.Pid); left.Status != 125 || !strings.Contains(left.Stderr, "no process") {
		t.Errorf("for a pid that is gone: %+v", left)
	}
}

func TestIntervalsOfTimedCallsAddUp(t *testing.T) {
	t.Parallel()
	target := serveFamily(t, buildFamily(t))
	tracer := start(t, "stat", "-j", "-o", "-", "-I", "10", "--latency", "-e", "family:tick", "-p", target.Pid)
	tracer.waitFor("interval")
	target.order("tick 7")
	eventually(t, "an interval with calls", func() bool {
		return regexp.MustCompile(`"calls":[1-9]`).MatchString(tracer.Stdout.String())
	})
	target.order("tick 500")
	target.finish()
	var calls, busy int64
	for _, row := range decodeLines[statRow](t, tracer.wait().mustSucceed(t).Stdout) {
		calls, busy = calls+row.Latency.Calls, busy+min(row.Latency.Calls, 1)
	}
	if calls != 507 || busy < 2 {
		t.Errorf("%d intervals hold %d calls", busy, calls)
	}
}

func TestProcessWithoutItsMainThread(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		target := serveFamily(t, buildFamily(t))
		during := attachStat(t, attach, "-e", "family:tick", "-p", target.Pid)
		target.send("leave 0\n")
		eventually(t, "the main thread's exit", func() bool { return stateOf(target.Pid) == "Z" })
		target.order("spin 9")
		rows, _ := finishStat(t, during)
		if row := rows["family:tick"]; row.Count != 450000 && !strings.Contains(row.Reason, "main thread") {
			t.Errorf("when it exits during the run: %+v", row)
		}

		after := attachStat(t, attach, "-e", "family:tick", "-p", target.Pid)
		target.order("tick 12")
		rows, _ = finishStat(t, after)
		wantCount(t, rows, "family:tick", 12)
	})
}

// stateOf is the letter that ps shows, or "" for a process that is gone.
func stateOf(pid string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, state, _ := strings.Cut(string(status), "State:\t")
	return state[:min(len(state), 1)]
}

// newCgroup makes a group below parent, or for "" below the root. It must come
// before the processes that join it, so that they have ended when it is removed.
func newCgroup(t *testing.T, parent string) string {
	t.Helper()
	if parent == "" {
		parent = strings.Fields(fixture.Tool(t, "findmnt", "-nt", "cgroup2", "-o", "TARGET"))[0]
	}
	group, err := os.MkdirTemp(parent, "utrace-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Remove(group) })
	return group
}

func (p *running) join(cgroup string) {
	p.t.Helper()
	if err := os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(p.Pid), 0); err != nil {
		p.t.Fatal(err)
	}
}

func TestCgroup(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		group := newCgroup(t, "")
		inner := newCgroup(t, group)
		program := buildFamily(t)
		inside, outside := serveFamily(t, program), serveFamily(t, program)
		inside.join(inner)
		for i, probe := range []string{"family:tick", "family:tick $arg1"} {
			tracer := attachStat(t, attach, "-e", probe, "--cgroup", group)
			inside.order("fork " + strconv.Itoa(7+i))
			outside.order("tick " + strconv.Itoa(100+i))
			rows, _ := finishStat(t, tracer)
			wantCount(t, rows, "family:tick", int64(7+i))
		}
	})
}

func inPIDNamespace(t *testing.T, script string, args ...string) result {
	t.Helper()
	words := append([]string{"--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script, utracePath(t)}, args...)
	return runCommand(t, exec.Command("unshare", words...)).mustSucceed(t)
}

func TestInsideAPIDNamespace(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		left := inPIDNamespace(t, `echo fork 3 tick 4 | "$0" stat -j -o - "$1" --by pid -e family:tick -- "$2" serve 0`, attach, buildFamily(t))
		var pid string
		if _, err := fmt.Sscanf(left.Stdout, "ready %s", &pid); err != nil {
			t.Fatal(err)
		}
		row := parseStat(t, jsonLines(left.Stdout))["family:tick"]
		if row.Count != 7 || len(row.Groups) != 2 || fmt.Sprint(row.Groups[0].Values["pid"]) != pid {
			t.Errorf("the command is pid %s, and the report is %+v", pid, row)
		}
	})
}

func TestReusedPIDIsNotCounted(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		// The kernel gives out the pid after ns_last_pid, so a stranger gets the
		// pid of a descendant that was there from the start.
		const script = `cd "$3"; mkfifo orders attached end
			sh -c '"$0" serve 0 <orders >said; exec sleep 600' "$2" & parent=$!
			exec 3>orders; until grep -qs ready said; do sleep 0.01; done; read -r _ child <said
			"$0" stat -j -o - "$1" -e family:tick -f -p $parent -- sh -c 'echo >attached; cat end' 3>&- & tracer=$!
			cat attached; echo tick 5 >&3; exec 3>&-
			while [ -e /proc/$child ]; do sleep 0.01; done
			for try in 1 2 3 4 5; do echo $((child - 1)) >/proc/sys/kernel/ns_last_pid; "$2" tick 100 & wait $!; [ $! = $child ] && echo reused && break; done
			: >end; wait $tracer`
		left := inPIDNamespace(t, script, attach, buildFamily(t), t.TempDir())
		if !strings.Contains(left.Stdout, "reused") {
			t.Fatalf("the pid was not reused: %+v", left)
		}
		wantCount(t, parseStat(t, jsonLines(left.Stdout)), "family:tick", 5)
	})
}

func TestOverheadGuard(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		target := serveFamily(t, buildFamily(t))
		spins := 0
		spinUntil := func(tracer *running, text string) (rares int64) {
			eventually(t, text, func() bool {
				spins++
				target.order(fmt.Sprintf("spin %0*d", spins, 1))
				rares++
				return strings.Contains(tracer.Stderr.String(), text)
			})
			return rares
		}
		unguarded := attachStat(t, attach, "-e", "family:tick", "-p", target.Pid)
		rares := spinUntil(unguarded, "--max-overhead")
		rows, messages := finishStat(t, unguarded)
		wantCount(t, rows, "family:tick", rares*50000)
		if strings.Count(messages, "% of a CPU") != 1 {
			t.Errorf("not warned once: %q", messages)
		}

		guarded := attachStat(t, attach, "-e", "family:tick,family:rare", "-p", target.Pid, "--max-overhead", "2%")
		rares = spinUntil(guarded, "detached")
		eventually(t, "the detach", func() bool { spins++; return !target.isPatched(strconv.Itoa(spins)) })
		target.order("spin 3")
		rows, _ = finishStat(t, guarded)
		wantCount(t, rows, "family:rare", rares+3)
		if row := rows["family:tick"]; row.Status != "partial" || !strings.Contains(row.Reason, "detached after") || row.Count > rares*50000 {
			t.Errorf("the hot probe: %+v", row)
		}
	})
}
