package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// hostProgram has two libraries whose layouts are the same.
func hostProgram(t *testing.T, flags ...string) string {
	t.Helper()
	program := fixture.Program{Sources: []string{"values/host.c"}, Flags: append(flags, "-g", "-O2")}
	for number, name := range []string{"first", "second"} {
		program.Libraries = append(program.Libraries, fixture.Program{
			Sources: []string{"values/plugin.c"}, Name: "lib" + name + ".so",
			Flags: []string{"-g", "-O2", "-shared", "-fPIC", "-DPLUGIN=" + name, fmt.Sprint("-DNUMBER=", number+1)},
		})
	}
	return fixture.Build(t, program)
}

func TestAddressesShowTheirNames(t *testing.T) {
	t.Parallel()
	for _, program := range []string{hostProgram(t), hostProgram(t, "-no-pie", "-fno-pie")} {
		got, _ := tracedValues(t, program, "apply callback data:symbol")
		want := "[callback=twice data=table+16 callback=first data=table callback=second data=0x0 callback=0x0 data=0x"
		if len(got) != 5 || !strings.HasPrefix(fmt.Sprint(got), want) || got[4] != got[0] {
			t.Errorf("got %q", got)
		}
		groups := statJSON(t, "-e", "apply callback if index < 3", "--", program)["host:apply"].Groups
		got = nil
		for _, group := range groups {
			got = append(got, fmt.Sprint(group.Symbols["callback"], " ", group.Count))
			if address := fmt.Sprint(group.Values["callback"]); !strings.HasPrefix(address, "0x") {
				t.Errorf("a function pointer is %s in JSON, where scripts expect its address", address)
			}
		}
		if want := "[twice 2 first 1 second 1]"; fmt.Sprint(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
		wantTraced(t, program, "apply index if callback == twice", "index=0", "index=0")
	}
}

func TestGlobalsOfOtherFiles(t *testing.T) {
	t.Parallel()
	elsewhere := fixture.Build(t, fixture.Program{
		Sources: []string{"values/plugin.c"}, Name: "libthird.so",
		Flags: []string{"-g", "-O2", "-shared", "-fPIC", "-DPLUGIN=third", "-DNUMBER=3"},
	})
	for _, program := range []string{hostProgram(t), hostProgram(t, "-no-pie", "-fno-pie")} {
		messages := wantTraced(t, program,
			"libsecond:second generation g=@generation depth a=(settings@libfirst).depth settings.depth if generation > n - 3",
			"generation=43 g=43 depth=3 a=1 settings.depth=2")
		if !strings.Contains(messages, "generation is a global of host") {
			t.Errorf("no word of whose global it is in %q", messages)
		}
		wantTraced(t, program, "apply s=settings@libsecond n=@plugin_calls@libfirst x=(settings@libfirst).steps[index] if index == 2",
			`s={depth=2, label="plugin", steps=[7, 8, 9]} n=1 x=9`)
	}
	program := hostProgram(t)
	wantRefused(t, program, "no variable generatio", "-e", "libfirst:first generatio")
	wantTraced(t, program, "apply n=plugin_calls@"+elsewhere+" if index == 3", "n=<its file is not loaded in this process>")
}

func TestValuesOfALiveProcess(t *testing.T) {
	t.Parallel()
	host := startCommand(t, exec.Command(hostProgram(t), "wait"))
	host.waitFor("ready")
	tracer := attachStat(t, "-p", host.Pid,
		"-e", "apply%return callback sum=(after(generation) + index) if callback != nil",
		"-e", `*:second n generation (settings@libfirst).depth if settings.label ~ "*lug*"`)
	host.finish().mustSucceed(t)
	rows, _ := finishStat(t, tracer)
	for event, want := range map[string]string{
		"host:apply%return":   "map[callback:first sum:43] map[callback:second sum:45] map[callback:twice sum:41]",
		"libsecond.so:second": "map[(settings@libfirst).depth:1 generation:43 n:45]",
	} {
		var got []string
		for _, group := range rows[event].Groups {
			for path, name := range group.Symbols {
				group.Values[path] = name
			}
			got = append(got, fmt.Sprint(group.Values))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", event, got, want)
		}
	}
}
