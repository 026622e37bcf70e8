package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// wantTurnsPartial checks that an event is ok until change, and partial from then
// on in a run that has not ended.
func wantTurnsPartial(t *testing.T, because string, change func(), args ...string) {
	t.Helper()
	tracer := attachStat(t, append(args, "-I", "20")...)
	tracer.waitFor(`"status":"ok"`)
	if said := tracer.Stdout.String(); strings.Contains(said, "partial") {
		t.Errorf("%s, before the change: %s", because, said)
	}
	change()
	tracer.waitFor(`"status":"partial"`)
	rows, _ := finishStat(t, tracer)
	if row := rows["t"]; row.Status != "partial" || !strings.Contains(row.Reason, because) {
		t.Errorf("%+v; want the reason %q", row, because)
	}
}

func TestFileReplacedUnderAnOpenScope(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(old, newer, link string) error{
		"renamed over": func(old, newer, _ string) error { return os.Rename(newer, old) },
		"moved aside":  func(old, newer, _ string) error { return errors.Join(os.Rename(old, old+".1"), os.Rename(newer, old)) },
		"relinked":     func(_, newer, link string) error { return errors.Join(os.Remove(link), os.Symlink(newer, link)) },
	} {
		t.Run(name, func(t *testing.T) {
			old, newer, link := waiterProgram(t), waiterProgram(t), filepath.Join(t.TempDir(), "current")
			mustArrange(t, os.Symlink(old, link))
			wantTurnsPartial(t, "replaced", func() { mustArrange(t, change(old, newer, link)) }, "-a", "-e", "t="+link+":tick")
		})
	}
}

func TestFileReplacedBetweenRepeats(t *testing.T) {
	t.Parallel()
	program, newer := waiterProgram(t), waiterProgram(t)
	rows := statJSON(t, "-r", "2", "-e", "t="+program+":tick", "--", "sh", "-c", `if [ -e "$0" ]; then rm "$0"; else cp "$1" "$0"; fi`, program, newer)
	wantPartialCount(t, rows["t"], 0, "replaced")
}

func TestFileCopiedUpUnderAnOpenScope(t *testing.T) {
	t.Parallel()
	_, path := startOnOverlay(t, waiterProgram(t), false, ",metacopy=off")
	wantTurnsPartial(t, "overlayfs copied", func() { mustArrange(t, os.Chmod(path, 0o700)) }, "-a", "-e", "t="+path+":tick")
}

func TestCgroupMadeAgain(t *testing.T) {
	t.Parallel()
	group := newCgroup(t, "")
	restart := func() { mustArrange(t, errors.Join(os.Remove(group), os.Mkdir(group, 0o755))) }
	wantTurnsPartial(t, "made again", restart, "--cgroup", group, "-e", "t="+waiterProgram(t)+":tick")
}

func TestAnotherBuildJoinsACgroup(t *testing.T) {
	t.Parallel()
	group := newCgroup(t, "")
	startWaiter(t, exec.Command(waiterProgram(t))).join(group)
	deploy := func() { startWaiter(t, exec.Command(waiterProgram(t, "-O2"))).join(group) }
	wantTurnsPartial(t, "runs another", deploy, "--cgroup", group, "-e", "t=waiter:tick")
}

func TestProcessFromBeforeAnUpgrade(t *testing.T) {
	t.Parallel()
	program, newer := waiterProgram(t), waiterProgram(t)
	waiter := startWaiter(t, exec.Command(program))
	tracer := attachStat(t, "-e", "t=waiter:tick", "-p", waiter.Pid)
	mustArrange(t, os.Rename(newer, program))
	wantPartialCount(t, statJSON(t, "-a", "-d", "1ms", "-e", "t="+program+":tick")["t"], 0, "runs another "+program)

	// The process that was named keeps its file.
	waiter.send("123")
	waiter.finish()
	rows, _ := finishStat(t, tracer)
	wantCount(t, rows, "t", 3)
}

func TestOriginalOutOfReachIsNotOK(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	waiter := startWaiter(t, inOwnMounts(`mount -t tmpfs none "$2"; cd "$2"; mkdir lower upper work merged; cp "$1" lower
		mount -t overlay none -o "lowerdir=$2/lower,upperdir=upper,workdir=work,metacopy=off" merged
		mount -t tmpfs none lower; exec merged/waiter`, waiterProgram(t), folder))
	mustArrange(t, os.Chmod(filepath.Join("/proc", waiter.Pid, "root", folder, "merged/waiter"), 0o700))
	wantPartialCount(t, statJSON(t, "-d", "1ms", "-e", "t=waiter:tick", "-p", waiter.Pid)["t"], 0, "overlayfs")
}

func TestMovedTextIsNamed(t *testing.T) {
	t.Parallel()
	build := func(kind string) string {
		return fixture.Build(t, fixture.Program{Sources: []string{"identity/mover.c"}, Flags: []string{"-fPIE", kind}})
	}
	for _, program := range []string{build("-pie"), build("-no-pie")} {
		mover := startWaiter(t, exec.Command(program))
		for _, scope := range [][]string{{"-p", mover.Pid, "-e", "t=mover:tick"}, {"-a", "-e", "t=" + program + ":tick"}} {
			report, left := runJSON(t, "stat", append(scope, "-d", "1ms")...)
			wantPartialCount(t, parseStat(t, report)["t"], 0, "no longer backed by the file")
			if strings.Contains(left.Stderr, "no traced process maps") || strings.Contains(left.Stderr, "as data") {
				t.Error(left.Stderr)
			}
		}
	}
}
