package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

func TestGoStacksEqualTheRuntimes(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"stacks/golang/main.go"}, Flags: []string{"-ldflags=-s -w"}})
	for _, mode := range []string{"--no-move", "--latency"} {
		report, rest := runJSON(t, "trace", "-i", "--stack", mode, "-e", program+":main.leaf", "--", program)
		var got strings.Builder
		for _, hit := range decodeLines[stacked](t, report) {
			var callers []string
			for _, frame := range hit.Stack {
				callers = append(callers, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
			}
			if hit.Summary == nil {
				fmt.Fprintln(&got, strings.Join(callers[1:], " ")+hit.Cut)
			}
		}
		if difference := cmp.Diff(rest.mustSucceed(t).Stdout, got.String()); difference != "" || got.Len() == 0 {
			t.Errorf("%s: -runtime +utrace\n%s", mode, difference)
		}
	}
	event := groupedStacks(t, "-i", "-e", program+":runtime.(*mheap).allocSpan", "--", program)
	if event.countWith("runtime.makeslice main.allocate main.main runtime.main") == 0 {
		t.Errorf("no stack leads from the thread's stack back to main.allocate: %+v", event)
	}
}

func TestStacksStayWholeWhileTheKernelMovesPages(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, hazardFixture("go", "collapse/main.go"))
	event := groupedStacks(t, "-i", "--buffer=64M", "-e", program+":main.(*inner).add", "--", program)
	if event.countWith("main.main runtime.main") != 20000 {
		t.Error(event)
	}
}

func TestStacksOfGoAssemblyLeaveTheThreadsStack(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"stacks/golang/main.go"}, Flags: []string{"-ldflags=-s -w"}})
	event := groupedStacks(t, "-i", "-e", program+":runtime.sysMmap", "--", program)
	if event.countWith("main.allocate main.main") == 0 {
		t.Errorf("no stack leads back to main.allocate: %v", event)
	}
}

func TestStacksCrossBetweenGoAndC(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"stacks/cgo/main.go"}, Env: []string{"CGO_ENABLED=1"}})
	const calls, fromGo = 100, "runtime.cgocall main._Cfunc_outer main.enter main.main runtime.main"
	for function, inner := range map[string]string{"inner": "inner outer", "main.leaf": "main.leaf main.back"} {
		event := groupedStacks(t, "-i", "-e", program+":"+function, "--", program)
		if event.countWith(inner) != calls || event.countWith(fromGo) != calls {
			t.Errorf("want %d times %q and %q in %+v", calls, inner, fromGo, event)
		}
	}
}
