package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// startOnOverlay runs a program from a new overlay mount of its folder, and
// returns its path there. The upper layer is on another file system if asked.
func startOnOverlay(t *testing.T, program string, otherFileSystem bool, options string) (*running, string) {
	t.Helper()
	script, folder := `cd "$2"; mkdir upper work merged
		mount -t overlay none -o "lowerdir=$(dirname "$1"),upperdir=$2/upper,workdir=$2/work$3" merged
		exec merged/waiter`, t.TempDir()
	if otherFileSystem {
		script = `mount -t tmpfs none "$2"; ` + script
	}
	waiter := startWaiter(t, inOwnMounts(script, program, folder, options))
	return waiter, filepath.Join("/proc", waiter.Pid, "root", folder, "merged/waiter")
}

func TestOneFileBehindManyMountsCountsOnce(t *testing.T) {
	t.Parallel()
	program := waiterProgram(t)
	waiters := []*running{
		startWaiter(t, exec.Command(program)),
		startWaiter(t, inOwnMounts(`mount --bind "$(dirname "$1")" "$2"; exec "$2/waiter"`, program, t.TempDir())),
	}
	for i, options := range []string{"", "", ",xino=off", ",xino=on"} {
		waiter, _ := startOnOverlay(t, program, i > 1, options)
		waiters = append(waiters, waiter)
	}
	wantTicks(t, []string{"waiter"}, waiters...)
}

func TestSnapshotsAreDifferentFiles(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	first := startWaiter(t, inOwnMounts(`cd "$2"; truncate -s 128M disk; mkfs.btrfs -q disk >&2; mkdir top; mount -o loop disk top
		cd top; btrfs -q subvolume create one; cp "$1" one; btrfs -q subvolume snapshot one two; exec one/waiter`, waiterProgram(t), folder))
	second := startWaiter(t, exec.Command("nsenter", "-m", "-t", first.Pid, folder+"/top/two/waiter"))
	wantTicks(t, []string{"waiter"}, first, second)
}

func TestFileCopiedUpUnderARunningProcess(t *testing.T) {
	t.Parallel()
	for i, options := range []string{"", ",metacopy=on", ",xino=off", ",xino=on"} {
		before, path := startOnOverlay(t, waiterProgram(t), i > 1, options)
		mustArrange(t, os.Chmod(path, 0o700))
		after := startWaiter(t, exec.Command("nsenter", "-m", "-t", before.Pid, strings.TrimPrefix(path, "/proc/"+before.Pid+"/root")))
		wantTicks(t, []string{"waiter"}, before, after)
	}
}

func allocatingProgram(t *testing.T, compiler string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: compiler, Sources: []string{"identity/allocates.c"}, Flags: flags})
}

func TestLibcOfAMuslProgramIsMusl(t *testing.T) {
	t.Parallel()
	const probe = "m=libc:malloc if $arg1 == 4321"
	loaders, _ := filepath.Glob("/lib/ld-musl-*.so.1")
	if len(loaders) != 1 {
		t.Fatalf("musl's loaders: %q", loaders)
	}
	// The copy has the loader's name, as on Alpine, and is no link to a libc.so.
	loader := fixture.Copy(t, loaders[0])
	program := allocatingProgram(t, "musl-gcc", "-Wl,--dynamic-linker="+loader)

	command := utraceCommand(t, "stat", "-j", "-o", "-", "-i", "-e", probe, "--", program)
	command.Stdin = strings.NewReader("123")
	wantCount(t, parseStat(t, jsonLines(runCommand(t, command).mustSucceed(t).Stdout)), "m", 3)

	live := startWaiter(t, exec.Command(program))
	tracer := attachStat(t, "-e", probe, "-p", live.Pid)
	live.send("12345")
	live.finish()
	rows, _ := finishStat(t, tracer)
	wantCount(t, rows, "m", 5)
}

func TestReplacedFunctionNamesItsReplacement(t *testing.T) {
	t.Parallel()
	const replaced = "libjemalloc.so.2 replaces malloc"
	plain, linked := allocatingProgram(t, "gcc"), allocatingProgram(t, "gcc", "-l:libjemalloc.so.2")
	preloaded := exec.Command(plain)
	preloaded.Env = append(os.Environ(), "LD_PRELOAD=libjemalloc.so.2")
	for scope, want := range map[string]bool{
		"-i -- " + plain: false, "-i -- " + linked: true,
		"-d 1ms -p " + startWaiter(t, exec.Command(plain)).Pid:  false,
		"-d 1ms -p " + startWaiter(t, exec.Command(linked)).Pid: true,
		"-d 1ms -p " + startWaiter(t, preloaded).Pid:            true,
	} {
		left := run(t, append([]string{"stat", "-e", "libc:malloc,libc:getenv"}, strings.Fields(scope)...)...).mustSucceed(t)
		if strings.Contains(left.Stderr, replaced) != want || strings.Contains(left.Stderr, "replaces getenv") {
			t.Errorf("%s:\n%s", scope, left.Stderr)
		}
	}
}
