package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

const hashedFunction = "crypto/internal/fips140/sha256.(*Digest).Write"

func digestProgram(t *testing.T, env string, flags ...string) string {
	t.Helper()
	return fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"selfcheck/digest.go"}, Env: []string{env}, Flags: flags})
}

// wantRefusedForItsHash checks that the command ran, and that only the event named
// inside was left without probes.
func wantRefusedForItsHash(t *testing.T, outsideCalls int64, args ...string) {
	t.Helper()
	rows := statJSON(t, args...)
	wantCount(t, rows, "outside", outsideCalls)
	if row := rows["inside"]; row.Status != "skipped" || !strings.Contains(row.Reason, "checks the hash of this code") {
		t.Errorf("%v: %+v", args, row)
	}
}

func TestGoThatChecksItsHashIsLeftAlone(t *testing.T) {
	plainBuild := digestProgram(t, "GOFIPS140=off")
	builtIn := digestProgram(t, "GOFIPS140=latest", "-ldflags=-s -w")
	probes := func(program string, command ...string) []string {
		return append([]string{"-e", "inside=" + program + ":" + hashedFunction, "-e", "outside=" + program + ":main.digest", "--"}, command...)
	}
	t.Setenv("GODEBUG", "")
	wantRefusedForItsHash(t, 3, probes(builtIn, builtIn)...)
	wantRefusedForItsHash(t, 3, probes(plainBuild, "env", "GODEBUG=fips140=only", plainBuild)...)
	if rows, notes := statWithNotes(t, probes(plainBuild, plainBuild)...); rows["inside"].Count < 3 || strings.Contains(notes, "hash") {
		t.Errorf("without the check: %s", notes)
	}
	if _, notes := statWithNotes(t, probes(plainBuild, "env", plainBuild)...); !strings.Contains(notes, "starts with GODEBUG=fips140=on") {
		t.Errorf("through a command that may set the environment: %s", notes)
	}
	t.Setenv("GODEBUG", "fips140=off")
	if row := statJSON(t, probes(builtIn, builtIn)...)["inside"]; row.Count < 3 {
		t.Errorf("with the check turned off: %+v", row)
	}
	t.Setenv("GODEBUG", "madvdontneed=1,fips140=on")
	wantRefusedForItsHash(t, 3, probes(plainBuild, plainBuild)...)
}

func TestCodeWhoseHashWasCheckedCanBeProbed(t *testing.T) {
	t.Parallel()
	program := digestProgram(t, "GOFIPS140=latest", "-ldflags=-s -w")
	target := startCommand(t, exec.Command(program, "wait"))
	target.waitFor("ready")
	tracer := attachStat(t, "-e", "inside="+program+":"+hashedFunction, "-p", target.Pid)
	target.finish().mustSucceed(t)
	rows, _ := finishStat(t, tracer)
	if row := rows["inside"]; row.Count < 3 || row.Status != "ok" {
		t.Errorf("%+v", row)
	}
}

func TestNativeModulesThatCheckTheirHashAreLeftAlone(t *testing.T) {
	t.Parallel()
	boring := digestProgram(t, "GOEXPERIMENT=boringcrypto")
	wantRefusedForItsHash(t, 3, "-e", "inside="+boring+":_goboringcrypto_SHA256_Update", "-e", "outside="+boring+":main.digest", "--", boring)
	wantCount(t, statJSON(t, "-e", "glue="+boring+":x_cgo_init", "--", boring), "glue", 1)

	// A tail call leads from outside into the module, whose returns must stay untouched too.
	fenced := fixture.Build(t, fixture.Program{Sources: []string{"selfcheck/fenced.c"}, Flags: []string{"-O2", "-fno-toplevel-reorder"}})
	wantRefusedForItsHash(t, 2, "--latency", "-e", "inside="+fenced+":inside", "-e", "outside="+fenced+":outside", "--", fenced)
}

func TestTimingSurvivesHandlersFromLibrariesLoadedLater(t *testing.T) {
	t.Parallel()
	build := func(source string, flags ...string) string {
		flags = append(flags, "-O2", "-fnon-call-exceptions")
		return fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"unwinders/" + source}, Flags: flags})
	}
	program, library := build("divide.cc"), build("handlers.cc", "-shared", "-fPIC")
	for _, handler := range []string{"throwing", "reporting"} {
		untraced := fixture.Tool(t, program, library, handler)
		report, traced := runJSON(t, "stat", "--latency", "-e", "share="+program+":share", "--", program, library, handler)
		if traced.Status != 0 || traced.Stdout != untraced {
			t.Errorf("%s: traced %+v, untraced %q", handler, traced, untraced)
		}
		if timed := parseStat(t, report)["share"].Latency; timed.Calls < 2 || timed.Calls+timed.Unfinished != 3 {
			t.Errorf("%s: %+v", handler, timed)
		}
	}
}
