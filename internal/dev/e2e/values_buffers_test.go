package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestMemoryThatACallFills(t *testing.T) {
	t.Parallel()
	program := valuesProgram(t, "buffers", "-O2")
	const probe = `fill%return old=$arg2:string data=$arg2:bytes[$retval:s32] ` +
		`head=after($arg2):hex[3] used=(*$arg3 - after(*$arg3))`
	want := slices.Repeat([]string{`old="stale" data="ab\x00cd\xff\n" head=616200 used=7`}, 4)
	want = append(want, `old="stale" data="" head=737461 used=0`)
	for _, returns := range []string{"--returns=instructions", "--returns=kernel"} {
		got, messages := tracedValues(t, program, probe, returns)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", returns, got, want)
		}
		if strings.Count(messages, "reads it at the return") != 1 || !strings.Contains(messages, "after($arg2)") {
			t.Errorf("%s: want one note, on $arg2, in %q", returns, messages)
		}
	}
	wantTraced(t, program, "far%return out=after(*$arg10):s32 if $retval == $arg9", "out=42")
	wantTraced(t, program, "fill%return n=($retval:s32 + @fills) if $retval:s32 < $arg1:s32", "n=4")
}

func TestSavedArgumentsDoNotSplitGroups(t *testing.T) {
	t.Parallel()
	program := valuesProgram(t, "buffers", "-g", "-O0")
	for _, args := range [][]string{
		{"-e", "f=fill%return data=buffer:hex[$retval] left=after(*left)"},
		{"-e", "f=fill data=buffer:hex[$retval] left=after(*left)", "--latency"},
	} {
		row := statJSON(t, append(args, "--groups", "2", "--", program)...)["f"]
		var got []string
		for _, group := range row.Groups {
			got = append(got, fmt.Sprint(group.Count, group.Values))
		}
		if want := "[4 map[data:6162006364ff0a left:93] 1 map[data: left:100]]"; fmt.Sprint(got) != want || row.Overflow != 0 {
			t.Errorf("%s: got %s and %d without a group, want %s", args, got, row.Overflow, want)
		}
	}
}

func TestWildLengthsAreBounded(t *testing.T) {
	t.Parallel()
	got, _ := tracedValues(t, valuesProgram(t, "buffers", "-O2"), "take b=$arg1:hex[$arg2] n=$arg1:s16[$arg2]", "--strlen", "4")
	if len(got) != 4 || got[0] != "b=0100fe n=[1, -2, 3]" ||
		!strings.HasPrefix(got[1], "b=61620063... n=[") || !strings.HasSuffix(got[1], "]...") ||
		!strings.HasPrefix(got[2], "b=<null pointer> n=[<null pointer>, ") || got[3] != `b="" n=[]` {
		t.Errorf("got %q", got)
	}
}

func TestAfterFollowsAGoStackThatMoves(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"values/moving/main.go"}, Name: "moving"})
	wantTraced(t, program, "main.fill%return old=buffer:bytes[3] new=buffer:bytes[n] raw=$arg1:bytes[$retval] if n < len(buffer)",
		`old="old" new="fresh" raw="fresh"`)
}
