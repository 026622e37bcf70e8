package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildStaticFamily(t *testing.T) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Sources: []string{"scope/family.c"}, Flags: []string{"-O2", "-static", "-pthread", "-w"}})
}

// serveContained runs a program with its folder for a root, in a cgroup.
func serveContained(t *testing.T, program, group string) family {
	t.Helper()
	command := exec.Command("/family", "serve", "0")
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: filepath.Dir(program)}
	f := family{startWaiter(t, command)}
	f.join(group)
	return f
}

func wantPartialCount(t *testing.T, row statRow, count int64, because string) {
	t.Helper()
	if row.Status != "partial" || row.Count != count || !strings.Contains(row.Reason, because) {
		t.Errorf("%+v; want %d, and partial because of %q", row, count, because)
	}
}

// A private copy that a process of the host runs stands for the host's file.
func TestScopeOfContainersSparesTheHost(t *testing.T) {
	t.Parallel()
	group, hostFile, containerFile := newCgroup(t, ""), buildFamily(t), buildStaticFamily(t)
	contained, visitor, bystander := serveContained(t, containerFile, group), serveFamily(t, hostFile), serveFamily(t, hostFile)
	visitor.join(group)

	tracer := attachStat(t, "--cgroup", group, "-e", "family:tick")
	contained.order("tick 3")
	if bystander.isPatched("by-name") {
		t.Error("the host's file is probed")
	}
	rows, messages := finishStat(t, tracer)
	wantPartialCount(t, rows["family:tick"], 3, "the host's "+hostFile)
	if !strings.Contains(messages, containerFile+" (as process "+contained.Pid+" has it)") {
		t.Errorf("the notice is %q", messages)
	}

	tracer = attachStat(t, "--cgroup", group, "-e", "t=fam*:tick")
	if bystander.isPatched("by-glob") {
		t.Error("the host's file is probed for a glob")
	}
	if _, messages := finishStat(t, tracer); !strings.Contains(messages, "probed only by their paths") {
		t.Errorf("for a glob: %q", messages)
	}

	tracer = attachStat(t, "--cgroup", group, "-e", "t="+hostFile+":tick")
	visitor.order("tick 40")
	rows, messages = finishStat(t, tracer)
	wantCount(t, rows, "t", 40)
	if !strings.Contains(messages, hostFile+" (the host's)") {
		t.Errorf("the notice is %q", messages)
	}
}

func TestShortNameNeverLeadsFromAContainerToTheHost(t *testing.T) {
	t.Parallel()
	group, hostFile, onlyInPath := newCgroup(t, ""), buildStaticFamily(t), waiterProgram(t)
	// The container has the host's program by a bind mount, at the same path.
	contained := startWaiter(t, inOwnMounts(`mkdir -p "$2${1%/*}"; mount --bind "${1%/*}" "$2${1%/*}"
		exec chroot "$2" "$1" serve 0`, hostFile, t.TempDir()))
	contained.join(group)
	for name, path := range map[string]string{"family": hostFile, "waiter": onlyInPath} {
		command := utraceCommand(t, "stat", "--cgroup", group, "-d", "1ms", "-e", name+":tick")
		command.Env = append(command.Env, "PATH="+filepath.Dir(onlyInPath)+":"+os.Getenv("PATH"))
		if left := runCommand(t, command); left.Status != 125 || !strings.Contains(left.Stderr, "give its path, "+path) {
			t.Errorf("%s: %+v", name, left)
		}
	}
	command := utraceCommand(t, "stat", "-p", contained.Pid, "-d", "1ms", "-e", "waiter:tick")
	command.Env = append(command.Env, "PATH="+filepath.Dir(onlyInPath))
	if left := runCommand(t, command); left.Status != 125 || !strings.Contains(left.Stderr, "their containers") {
		t.Errorf("with -p: %+v", left)
	}
}
