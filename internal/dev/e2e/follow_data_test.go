package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

func buildFollowed(t *testing.T, source string, flags ...string) string {
	t.Helper()
	flags = append([]string{"-O2", "-pthread"}, flags...)
	return fixture.Build(t, fixture.Program{Sources: []string{"follow/" + source}, Flags: flags})
}

func buildServing(t *testing.T) string {
	t.Helper()
	library := fixture.Program{Sources: []string{"follow/library.c"}, Flags: []string{"-shared", "-fPIC"}, Name: "libserve.so"}
	return fixture.Build(t, library)
}

// statOf returns the rows of a run that succeeds, and all else that was printed.
func statOf(t *testing.T, args ...string) (map[string]statRow, result) {
	t.Helper()
	report, rest := runJSON(t, "stat", args...)
	return parseStat(t, report), rest.mustSucceed(t)
}

func wantPartial(t *testing.T, rows map[string]statRow, event, cause string) {
	t.Helper()
	if row := rows[event]; row.Status != "partial" || !strings.Contains(row.Reason, cause) {
		t.Errorf("%s: count %d, status %s %s; want partial, for %q", event, row.Count, row.Status, row.Reason, cause)
	}
}

func TestReaderOfAProbedProgramSeesItsTrueBytes(t *testing.T) {
	t.Parallel()
	program, reader := buildFamily(t), buildFollowed(t, "reader.c")
	for name, c := range map[string]struct {
		command []string
		ticks   int64
	}{
		"as the command":      {[]string{reader, "read", program}, 0},
		"in a thread":         {[]string{reader, "thread-read", program}, 0},
		"as a sibling":        {[]string{"sh", "-c", `"$0" tick 2; "$1" read "$0"; "$0" tick 3`, program, reader}, 5},
		"after its own shell": {[]string{"sh", "-c", `"$0" tick 2; exec env "$1" read "$0"`, program, reader}, 2},
	} {
		rows, left := statOf(t, append([]string{"-e", "t=" + program + ":tick", "--"}, c.command...)...)
		if wantCount(t, rows, "t", c.ticks); left.Stdout != "intact\n" {
			t.Errorf("%s: the reader says %q", name, left.Stdout)
		}
	}
	if _, left := statOf(t, "--no-ptrace", "-e", program+":tick", "--", reader, "read", program); left.Stdout != "damaged\n" {
		t.Errorf("the reader does not see a file-wide breakpoint: %q", left.Stdout)
	}
}

func TestProgramThatReadsItselfSeesItsTrueBytes(t *testing.T) {
	t.Parallel()
	reader := buildFollowed(t, "reader.c")
	rows, left := statOf(t, "-e", "reader:main", "--", reader, "read", reader)
	if wantPartial(t, rows, "reader:main", "also mapped it as data"); left.Stdout != "intact\n" {
		t.Errorf("the reader says %q", left.Stdout)
	}
	report, _ := runJSON(t, "stat", "-e", "reader:main", "--", reader, "thread-read", reader)
	if !strings.Contains(report, "it saw the breakpoints") {
		t.Errorf("for a read in another thread, no note in %s", report)
	}
}

func TestProgramThatReadsItsFolderSeesItsTrueBytes(t *testing.T) {
	t.Parallel()
	reader := buildFollowed(t, "reader.c")
	for _, folder := range []string{".", "..", filepath.Dir(reader) + "/"} {
		// The reader ignores a last word that has no order.
		rows, left := statOf(t, "-e", "m="+reader+":main", "--",
			"env", "-C", filepath.Dir(reader), "UNNAMED="+reader, reader, "read", "-", folder)
		if wantPartial(t, rows, "m", "also mapped it as data"); left.Stdout != "intact\n" {
			t.Errorf("%s: the reader says %q", folder, left.Stdout)
		}
	}
}

func TestLibraryIsProbedOnlyWhereItIsLoaded(t *testing.T) {
	t.Parallel()
	library, reader, loader := buildServing(t), buildFollowed(t, "reader.c"), buildFollowed(t, "reader.c", "-DLOADS")
	for script, want := range map[string]struct {
		output string
		calls  int64
	}{
		`"$reader" read "$lib" read - thread-read -`:         {"intact\nintact\nintact\n", 0},
		`"$loader" read "$lib" load "$lib"`:                  {"intact\n", 7},
		`"$loader" thread-load "$lib"; "$loader" load -`:     {"", 14},
		`LD_PRELOAD="$lib" "$reader"; exec "$reader" read -`: {"intact\n", 0},
	} {
		rows, left := statOf(t, "-e", "s="+library+":serve", "--",
			"env", "lib="+library, "UNNAMED="+library, "reader="+reader, "loader="+loader, "sh", "-c", script)
		if wantCount(t, rows, "s", want.calls); left.Stdout != want.output {
			t.Errorf("%s: the output is %q", script, left.Stdout)
		}
	}
}

func TestProgramThatIsNotLoadedByExec(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "crowd.c")
	headers := runCommand(t, exec.Command("readelf", "-l", program)).mustSucceed(t).Stdout
	_, loader, _ := strings.Cut(headers, "program interpreter: ")
	loader, _, _ = strings.Cut(loader, "]")
	probe := "a=" + program + ":arrive"
	wantCount(t, statJSON(t, "-e", probe, "--", "sh", "-c", `"$@"; :`, "sh", loader, program, "forks", "3"), "a", 3)
	wantPartial(t, statJSON(t, "-e", probe, "--", buildFollowed(t, "reader.c"), "map-code", program), "a", "by itself")
}

func TestProgramThatCopiesItsCodeLives(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "copier.c")
	for _, way := range []string{"move", "beside", "reread"} {
		want := runCommand(t, exec.Command(program, way)).mustSucceed(t).Stdout
		rows, left := statOf(t, "-e", "copier:triple", "-e", "copier:scramble", "-e", "copier:stays", "--", program, way)
		if left.Stdout != want {
			t.Errorf("%s: %q; untraced it prints %q", way, left.Stdout, want)
		}
		wantPartial(t, rows, "copier:triple", "copied or moved")
		wantPartial(t, rows, "copier:scramble", "copied or moved")
		wantCount(t, rows, "copier:stays", 20)
	}
	rows, left := statOf(t, "-e", "copier:triple", "--", program, "trap")
	if wantCount(t, rows, "copier:triple", 0); left.Stdout != "own trap\n" {
		t.Errorf("the program's own breakpoint: %q", left.Stdout)
	}
}

func TestMovedCodeIsRepairedBeforeItIsLetGo(t *testing.T) {
	t.Parallel()
	program := buildFollowed(t, "copier.c")
	want := runCommand(t, exec.Command(program, "move", "wait")).mustSucceed(t).Stdout
	// The program outlives the run by ignoring the signal that ends it.
	tracer := start(t, "stat", "-e", "t="+program+":triple", "--", "env", "--ignore-signal=TERM", program, "move", "wait")
	tracer.waitFor("moved\n")
	tracer.signal(syscall.SIGTERM)
	tracer.waitFor("copied or moved")
	if left := tracer.finish().mustSucceed(t); left.Stdout != want {
		t.Errorf("%q; untraced it prints %q", left.Stdout, want)
	}
}
