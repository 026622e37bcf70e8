package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestFileWideRunReportsReaders(t *testing.T) {
	t.Parallel()
	reader := fixture.Build(t, fixture.Program{Sources: []string{"identity/reader.c"}})
	program := buildFamily(t)
	target := serveFamily(t, program)
	reported := func(p *running) string { return "process " + p.Pid + " (reader) mapped " + program + " as data" }
	for _, scope := range [][]string{{"-a"}, {"-f", "-p", target.Pid}} {
		early := startWaiter(t, exec.Command(reader, program, "private", "wait"))
		tracer := attachStat(t, append(scope, "-e", program+":tick")...)
		tracer.waitFor(reported(early))
		brief, shared := startCommand(t, exec.Command(reader, program, "private")), startCommand(t, exec.Command(reader, program, "shared"))
		if saw := early.finish().Stdout + brief.finish().Stdout + shared.finish().Stdout; saw != "ready\ndiffers\ndiffers\nsame\n" {
			t.Fatalf("the readers say %q", saw)
		}
		_, messages := finishStat(t, tracer)
		if !strings.Contains(messages, "sees the breakpoints") || !strings.Contains(messages, reported(brief)) || strings.Count(messages, "as data") != 2 {
			t.Errorf("%s: %s", scope, messages)
		}
	}
}

func TestLoadersAreNotTakenForReaders(t *testing.T) {
	t.Parallel()
	// lld's segments share pages of the file, so those of data hold code too.
	for _, linker := range []fixture.Program{{}, {Compiler: "clang-19", Flags: []string{"-fuse-ld=lld"}}} {
		build := func(source string, flags ...string) string {
			return fixture.Build(t, fixture.Program{Compiler: linker.Compiler, Sources: []string{source}, Flags: append(flags, linker.Flags...)})
		}
		plugin := build("scope/plugin.c", "-shared", "-fPIC")
		for _, kind := range []string{"-pie", "-no-pie"} {
			program := build("scope/family.c", "-fPIE", "-pthread", "-w", kind)
			waiting := serveFamily(t, program)
			command := utraceCommand(t, "stat", "-j", "-o", "-", "-a", "-e", "t="+program+":tick,p="+plugin+":plugged", "--", program, "spawn", "3", "dlopen", "4")
			command.Env = append(command.Env, "PLUGIN="+plugin)
			left := runCommand(t, command).mustSucceed(t)
			waiting.finish()
			wantCount(t, parseStat(t, left.Stdout), "t", 3)
			wantCount(t, parseStat(t, left.Stdout), "p", 4)
			if strings.Contains(left.Stderr, "as data") {
				t.Error(linker.Compiler, kind, left.Stderr)
			}
		}
	}
}
