package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

const aliasSources = "dwarf/aliases.c dwarf/sink.c"

func TestAliasCountsInlinedCopies(t *testing.T) {
	eachBuild(t, aliasSources, cCompilers, []string{"-g -O0", "-g -O2"}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{{"outer n", `{"n":1} {"n":2} {"n":3}`}}, "--", program)
		if row := statJSON(t, "-e", program+":oute*", "--", program)[program+":outer"]; row.Count != 3 {
			t.Errorf("by a glob: %+v, want 3", row)
		}
	})
}

func TestMergedFunctionIsNoAlias(t *testing.T) {
	eachBuild(t, aliasSources, []string{"clang-19"}, []string{"-g -O2 -ffunction-sections -fuse-ld=lld -Wl,--icf=all"}, func(t *testing.T, program string) {
		if row := statJSON(t, "-e", "twin="+program+":second_twin", "--", program)["twin"]; row.Count != 1 {
			t.Errorf("%+v, want 1", row)
		}
	})
}

// The last call has two ways from forks to forgets, so its callers do not tell its values.
func TestEntryValuesThroughTailCalls(t *testing.T) {
	flags := []string{"-gdwarf-4 -O2 -ffunction-sections", "-gdwarf-5 -O2 -ffunction-sections"}
	eachBuild(t, aliasSources, cCompilers, flags, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{{
			markedPoint(t, "dwarf/aliases.c", "forgotten") + " passed mode",
			`{"mode":4,"passed":10} {"mode":4,"passed":10} {"mode":5,"passed":20} {"mode":5,"passed":20} ` +
				`{"mode":null,"passed":null} {"mode":5,"passed":201}`,
		}}, "--", program)
	})
}

func TestTemplatesAndVectors(t *testing.T) {
	eachBuild(t, "dwarf/templates.cc", []string{"g++", "clang++-19"}, bothLevels, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{markedPoint(t, "dwarf/templates.cc", "doubled") + " w", `{"w":2} {"w":12}`},
			{"sums::doubled:2 w", `{"w":2} {"w":12}`},
			{"show numbers numbers[1]", `{"numbers":[4,-5,6],"numbers[1]":-5} {"numbers":[],"numbers[1]":null}`},
		}, "--", program)
		wantFailure(t, run(t, "vars", program+":show/templates.cc:8"), "did you mean", filepath.Join("dwarf", "templates.cc"))
		wantFailure(t, run(t, "vars", program+":templates.cc"), "templates.cc:LINE")
		if got := run(t, "vars", program+":stdio.h:1"); strings.Contains(got.Stderr, "did you mean stdio.h") {
			t.Errorf("suggests what was typed: %s", got.Stderr)
		}
	})
}
