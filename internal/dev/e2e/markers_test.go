package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/dev/fixture"
	"utrace/internal/host/procfs"
)

// markerLines traces every marker of a program that prints each hit itself, and
// returns the hits in that form, with "-" for an unavailable argument.
func markerLines(t *testing.T, program, provider string) (traced, printed []string, rows []traceRow) {
	t.Helper()
	report, rest := runJSON(t, "trace", "-e", program+":%"+provider+":* $args", "--", program)
	rows, _ = parseTrace(t, report)
	for _, row := range rows {
		line := row.Event[strings.LastIndexByte(row.Event, ':')+1:]
		for i := range len(row.Args) {
			if value := row.Args[fmt.Sprint("arg", i+1)]; value != nil {
				line += fmt.Sprint(" ", value)
			} else {
				line += " -"
			}
		}
		traced = append(traced, line)
	}
	return traced, strings.Split(strings.TrimSpace(rest.mustSucceed(t).Stdout), "\n"), rows
}

func TestMarkerOperandForms(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{
		Sources: []string{"markers/forms/forms.c", "markers/forms/twin.c"}, Flags: []string{"-O1", "-fno-pie", "-no-pie"},
	})
	traced, printed, rows := markerLines(t, program, "forms")
	if diff := cmp.Diff(printed, traced); diff != "" {
		t.Fatal(diff)
	}
	reasons := rows[len(rows)-1].Unavailable
	if !strings.Contains(reasons["arg1"], "vector") || !strings.Contains(reasons["arg3"], "ambiguous") {
		t.Errorf("the reasons are %q", reasons)
	}
}

func TestMarkerOperandsOfCompilers(t *testing.T) {
	t.Parallel()
	for _, recipe := range []string{"gcc -O0", "gcc -O2", "gcc -O2 -fno-pie -no-pie", "clang-19 -O0", "clang-19 -O2 -fuse-ld=lld", "rustc -O"} {
		words := strings.Fields(recipe)
		t.Run(recipe, func(t *testing.T) {
			t.Parallel()
			source, provider := "markers/compiled/shop.c", "shop"
			if words[0] == "rustc" {
				source, provider = "markers/rust/ledger.rs", "ledger"
			}
			program := fixture.Build(t, fixture.Program{Compiler: words[0], Sources: []string{source}, Flags: words[1:]})
			traced, printed, _ := markerLines(t, program, provider)
			if diff := cmp.Diff(printed, traced); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMarkerIsOneEventForAllItsSites(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := fixture.Build(t, fixture.Program{Sources: []string{"markers/compiled/shop.c"}, Flags: []string{"-O2"}})
		rows := statJSON(t, attach, "-e", "shop:%paid amount=$arg1,sdt_shop:opened", "--", program)
		wantCount(t, rows, "shop:%shop:paid", 3)
		wantCount(t, rows, "sdt_shop:opened", 1)
		paid := rows["shop:%shop:paid"]
		amounts := map[string]int64{}
		for _, group := range paid.Groups {
			amounts[fmt.Sprint(group.Values["amount"])] = group.Count
		}
		if diff := cmp.Diff(map[string]int64{"-250": 1, "9": 1, "-3": 1}, amounts); diff != "" || paid.Sites != 3 {
			t.Errorf("%d sites, want 3; %s", paid.Sites, diff)
		}
	})
}

func guardedProgram(t *testing.T, recipe string) string {
	words := strings.Fields(recipe)
	return fixture.Build(t, fixture.Program{Compiler: words[0], Sources: []string{"markers/semaphore/guarded.c"}, Flags: words[1:]})
}

func TestMarkerSemaphoreInACommand(t *testing.T) {
	t.Parallel()
	for _, recipe := range []string{
		"gcc", "gcc -static", `gcc -no-pie -DSECTION=".data" -DPADDING=20000`, "gcc -fuse-ld=mold", "clang-19 -fuse-ld=lld",
	} {
		t.Run(recipe, func(t *testing.T) {
			t.Parallel()
			eachLinkKind(t, func(t *testing.T, attach string) {
				program := guardedProgram(t, recipe)
				wantCount(t, statJSON(t, attach, "-e", "guarded:%round", "--", program), "guarded:%guarded:round", 1)
			})
		})
	}
}

func TestMarkerSemaphoreRisesAndFallsInARunningProcess(t *testing.T) {
	t.Parallel()
	for _, recipe := range []string{"gcc", "clang-19 -fuse-ld=lld"} {
		t.Run(recipe, func(t *testing.T) {
			t.Parallel()
			eachLinkKind(t, func(t *testing.T, attach string) {
				target := startCommand(t, exec.Command(guardedProgram(t, recipe)))
				target.waitFor("round 0 semaphore 0\n")
				tracer := start(t, "stat", "-j", "-o", "-", attach, "-p", target.Pid, "-e", "guarded:%round", "--", "sh", "-c", "echo attached >&2; cat")
				tracer.waitFor("attached")
				target.send("\n\n")
				target.waitFor("round 2")
				wantCount(t, parseStat(t, tracer.finish().mustSucceed(t).Stdout), "guarded:%guarded:round", 2)
				target.send("\n")
				if output := target.finish().Stdout; !strings.HasSuffix(output, "round 3 semaphore 0\n") {
					t.Errorf("the semaphore stayed up:\n%s", output)
				}
			})
		})
	}
}

// lld and mold map the semaphore's page twice, which misleads the kernel.
func TestMarkerSemaphoreOnASharedPage(t *testing.T) {
	t.Parallel()
	flags := []string{"-fuse-ld=lld", "-fPIC"}
	guarded := fixture.Program{Compiler: "clang-19", Sources: []string{"markers/semaphore/guarded.c"}, Flags: flags}
	static, library := guarded, guarded
	static.Flags = append(flags, "-static")
	library.Name, library.Flags = "libguarded.so", append(flags, "-shared", "-Dmain=rounds")
	for name, recipe := range map[string]fixture.Program{
		"program": guarded, "static": static,
		"library": {Sources: []string{"markers/semaphore/caller.c"}, Libraries: []fixture.Program{library}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLinkKind(t, func(t *testing.T, attach string) {
				program := fixture.Build(t, recipe)
				probed := program
				if name == "library" {
					probed = filepath.Join(filepath.Dir(program), library.Name)
				}
				// The program is a child of the command, and outlives the probes.
				input, lines, err := os.Pipe()
				if err != nil {
					t.Fatal(err)
				}
				defer input.Close()
				defer lines.Close()
				output := filepath.Join(t.TempDir(), "output")
				script := fmt.Sprintf("%s <&3 >%s 2>&1 & echo $! >%[2]s.pid; until grep -q round %[2]s; do sleep 0.01; done 2>&-", program, output)
				command := utraceCommand(t, "stat", "-j", "-o", "-", attach, "-e", "round="+probed+":%round", "--", "sh", "-c", script)
				command.ExtraFiles = []*os.File{input}
				wantCount(t, parseStat(t, runCommand(t, command).mustSucceed(t).Stdout), "round", 1)
				fmt.Fprintln(lines)
				var printed []byte
				eventually(t, "the second round", func() bool {
					printed, _ = os.ReadFile(output)
					return bytes.Contains(printed, []byte("round 1"))
				})
				if !bytes.HasSuffix(printed, []byte("round 1 semaphore 0\n")) {
					t.Errorf("the semaphore stayed up:\n%s", printed)
				}
				pid, _ := os.ReadFile(output + ".pid")
				if left := markerBreakpoints(t, strings.TrimSpace(string(pid)), probed); left > 0 {
					t.Errorf("%d breakpoints were left in the process", left)
				}
			})
		})
	}
}

// markerBreakpoints counts the mappings of a file in which its markers are not nops.
func markerBreakpoints(t *testing.T, pid, path string) (left int) {
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	memory, err := os.Open("/proc/" + pid + "/mem")
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	number, _ := strconv.Atoi(pid)
	offset := sdt.Markers(file)[0].Sites[0].Offset
	for _, m := range procfs.All(number) {
		var code [1]byte
		if m.Path != path || m.Writable || offset-m.Offset >= m.End-m.Start {
			continue
		}
		if _, err := memory.ReadAt(code[:], int64(m.Start+offset-m.Offset)); err != nil || code[0] != file.Slice(offset, 1)[0] {
			left++
		}
	}
	return left
}

func TestMarkerWhoseSemaphoreCannotRiseIsNotZero(t *testing.T) {
	t.Parallel()
	program := guardedProgram(t, `gcc -DSECTION=".bss"`)
	report, _ := runJSON(t, "stat", "-e", "guarded:%round,guarded:main", "--", program)
	if row := parseStat(t, report)["guarded:%guarded:round"]; row.Status != "skipped" || !strings.Contains(row.Reason, "semaphore") {
		t.Errorf("got %+v", row)
	}
}

func TestMarkerAfterGarbageCollectedSections(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"bfd", "lld", "mold"} {
		program := fixture.Build(t, fixture.Program{
			Compiler: "clang-19", Sources: []string{"markers/junk/collected.c"},
			Flags: []string{"-ffunction-sections", "-Wl,--gc-sections", "-fuse-ld=" + linker},
		})
		wantCount(t, statJSON(t, "-e", "collected:%*", "--", program), "collected:%collected:kept", 3)
	}
}
