package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

// pluginHost returns a command that reaches the probe from children and plugins.
func pluginHost(t *testing.T) (command []string, probe string) {
	t.Helper()
	shared := func(source string, flags ...string) fixture.Program {
		return fixture.Program{Sources: []string{"stacks/processes/" + source}, Flags: append(flags, "-O1", "-shared", "-fPIC")}
	}
	library := shared("leaf.c")
	library.Name = "libleaf.so"
	first := fixture.Build(t, shared("plugin.c", "-DNAME=first", "-DFRAME=200"))
	other := fixture.Build(t, shared("plugin.c", "-DNAME=other", "-DFRAME=900"))
	host := fixture.Build(t, fixture.Program{Sources: []string{"stacks/processes/host.c"}, Flags: []string{"-O1"}, Libraries: []fixture.Program{library}})
	return []string{host, first, other, first}, filepath.Join(filepath.Dir(host), library.Name) + ":leaf"
}

func wantEveryCallerOfTheHost(t *testing.T, event stacked) {
	t.Helper()
	for caller, want := range map[string]int64{"in_parent": 1, "after_fork": 1, "after_exec": 3, "first": 2, "other": 1} {
		if got := event.countWith("leaf " + caller + " main"); got != want {
			t.Errorf("%d calls from %s, want %d in %+v", got, caller, want, event)
		}
	}
}

func startReady(t *testing.T, command ...string) *running {
	t.Helper()
	target := startCommand(t, exec.Command(command[0], command[1:]...))
	target.waitFor("ready")
	return target
}

// stacksReadLate keeps utrace stopped during meanwhile, as a busy machine might.
func stacksReadLate(t *testing.T, meanwhile func(), args ...string) stacked {
	t.Helper()
	tracing := start(t, slices.Concat([]string{"stat", "-j", "-o-", "--by", "stack"}, args, []string{"--", "sh", "-c", "echo attached >&2; cat"})...)
	tracing.waitFor("attached")
	tracing.signal(syscall.SIGSTOP)
	eventually(t, "utrace to stop", func() bool { return stateOf(tracing.Pid) == "T" })
	meanwhile()
	tracing.signal(syscall.SIGCONT)
	return parseGroupedStacks(t, tracing.finish().mustSucceed(t).Stdout)
}

func TestStacksAcrossProcessesAndPlugins(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		command, probe := pluginHost(t)
		wantEveryCallerOfTheHost(t, groupedStacks(t, append([]string{attach, "-e", probe, "--"}, command...)...))
	})
}

func TestStacksOfLiveProcessesOutlastThem(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"--follow", "-a", "--cgroup"} {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			group := newCgroup(t, "")
			command, probe := pluginHost(t)
			target := startReady(t, command...)
			target.join(group)
			whom := map[string][]string{"--follow": {"-p", target.Pid}, "--cgroup": {group}}[scope]
			event := stacksReadLate(t, func() { target.finish().mustSucceed(t) }, append([]string{"-e", probe, scope}, whom...)...)
			wantEveryCallerOfTheHost(t, event)
		})
	}
}

func TestStacksOfAThreadThatOutlastsTheMainOne(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Sources: []string{"stacks/processes/survivor.c"}, Flags: []string{"-O1", "-pthread"}})
	target := startReady(t, program)
	event := stacksReadLate(t, func() { target.finish().mustSucceed(t) }, "-e", program+":leaf", "--follow", "-p", target.Pid)
	if event.countWith("leaf survive") != 1 {
		t.Errorf("want a whole stack from survive in %v", event)
	}
}

func TestStacksSayWhenTheMemoryMapIsUnknown(t *testing.T) {
	t.Parallel()
	group := newCgroup(t, "")
	command, probe := pluginHost(t)
	stranger := startReady(t, command...)
	event := stacksReadLate(t, func() {
		stranger.join(group)
		stranger.finish().mustSucceed(t)
	}, "-e", probe, "--cgroup", group)
	byCut := map[string]int64{}
	for _, group := range event.Groups {
		byCut[group.Cut] += group.Count
	}
	// Only the three children that call exec have all their code mapped in view.
	if byCut[""] != 3 || byCut["memory map not known"] != 5 {
		t.Errorf("want 3 whole stacks and 5 without a memory map in %v", event)
	}
}
