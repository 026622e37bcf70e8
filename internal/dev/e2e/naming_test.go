package e2e

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func wantEvents(t *testing.T, program, want string, args ...string) {
	t.Helper()
	rows := statJSON(t, append(args, "--", program)...)
	var got []string
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		got = append(got, fmt.Sprint(name, "=", rows[name].Count))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%q: got %s, want %s", args, got, want)
	}
}

func TestProbesWithoutATarget(t *testing.T) {
	t.Parallel()
	program := valuesProgram(t, "buffers", "-g", "-O0")
	wantEvents(t, program, "buffers:buffers.c:12=4 buffers:fill=5 buffers:take:0=4", "-e", "fill,buffers.c:12 fails,take:0")
	wantRefused(t, program, "did you mean fill", "-e", "fil")
	if left := run(t, "stat", "-a", "-e", "fill"); left.Status != 125 || !strings.Contains(left.Stderr, "TARGET") {
		t.Errorf("without a program: status %d, %s", left.Status, left.Stderr)
	}

	live := serveFamily(t, buildFamily(t))
	tracer := attachStat(t, "-e", "tick", "-p", live.Pid)
	live.order("tick 3")
	rows, _ := finishStat(t, tracer)
	wantCount(t, rows, "family:tick", 3)
}

func TestGlobsAsTargetsAndExclusions(t *testing.T) {
	t.Parallel()
	program := hostProgram(t)
	wantEvents(t, program, "libsecond.so:second=1", "-e", "*:second")
	wantEvents(t, program, "libfirst.so:first=1 libsecond.so:second=1", "-e", "lib[fs]*:[fs][ie]*[td]")
	wantEvents(t, program, "host:apply=5", "-e", "apply,twice,lib?irst:first", "--exclude", "tw*", "--exclude", "libfirst*:*")
	wantEvents(t, program, "sum=2", "-e", "sum=apply,sum=twice", "--exclude", "apply")
	wantRefused(t, program, "no file that", "-e", "libz*:f")
	wantRefused(t, program, "--exclude", "-e", "apply", "--exclude", "*")
}

func TestProbeFiles(t *testing.T) {
	t.Parallel()
	program, file := valuesProgram(t, "buffers", "-O2"), filepath.Join(t.TempDir(), "my.probes")
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeff# Buffers\r\n\r\n\tfill if $arg1:s32 \t# failures\r\ntake")
	wantEvents(t, program, "buffers:far=1 buffers:fill=1 buffers:take=4", "--probes", file, "-e", "far")
	write("fill\n\nfar $arg1->x\n")
	wantRefused(t, program, "my.probes:3: ", "--probes", file)

	command := utraceCommand(t, "list", "--probes", "-", "--", program)
	command.Stdin = strings.NewReader("take\n")
	if listed := runCommand(t, command).mustSucceed(t); !strings.Contains(listed.Stdout, "buffers:take") {
		t.Errorf("from standard input: %s", listed.Stdout)
	}
}

func TestProbesTypedByHabit(t *testing.T) {
	t.Parallel()
	built, folder := valuesProgram(t, "buffers", "-g", "-O2"), filepath.Join(t.TempDir(), "my apps, old")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	program, err := fixture.CopyInto(folder, built)
	if err != nil {
		t.Fatal(err)
	}
	wantEvents(t, program, "f=5", "-e", "f="+program+":fill")
	wantEvents(t, program, "buffers:far=1 buffers:fill=5", "-e", "buffers:fill\nbuffers:far\n")
	address := fmt.Sprintf("%#x", functionAddress(t, program, "fill"))
	wantEvents(t, program, "f=1", "-e", "f=buffers:"+address+"%return if $retval == -1")
	for probe, message := range map[string]string{
		"u:buffers:fill":             "write buffers:fill",
		"kprobe:vfs_read":            "in the kernel",
		"buffers:fill str($arg2)":    "$arg2:string",
		"‘buffers:fill’":             "typographic quote",
		"buffers:fill if fails > −1": "typographic minus",
		"buffers:fill arg0":          "$arg1",
		"buffers:fill fails,buffer":  "a comma starts a new probe",
	} {
		wantRefused(t, program, message, "-e", probe)
	}
}

func functionAddress(t *testing.T, program, name string) uint64 {
	t.Helper()
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	i := slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == name })
	if i < 0 {
		t.Fatalf("no symbol %s: %v", name, err)
	}
	return symbols[i].Value
}
