package e2e

import (
	"strings"
	"testing"
)

func TestCopiesThatDebugInfoNamesOtherwise(t *testing.T) {
	eachBuild(t, "dwarf/unmangled.cc", []string{"g++", "clang++-19"}, bothLevels, func(t *testing.T, program string) {
		wantEvents(t, program, "all=10 c=6 int=6 long=4",
			"-e", "all=step,int=step(int),long=_ZL4stepl,c=exported")
		wantEvents(t, program, "unmangled:step(int)=6 unmangled:step(long)=4", "-e", "ste*")
		wantRefused(t, program, "did you mean api::v2::versioned?", "-e", "api::versioned")
	})
}

func TestCopiesOfRustWithoutMangling(t *testing.T) {
	eachBuild(t, "dwarf/unmangled.rs", []string{"rustc"}, []string{"-g -O"}, func(t *testing.T, program string) {
		wantEvents(t, program, "f=6", "-e", "f=exported")
	})
}

func TestCopiesWithBareNamesArePartial(t *testing.T) {
	flags := []string{"-gline-tables-only -O2"}
	eachBuild(t, "dwarf/unmangled.cc", []string{"clang++-19"}, flags, func(t *testing.T, program string) {
		rows := statJSON(t, "-e", "f=api::member,c=exported", "--", program)
		wantCount(t, rows, "c", 6)
		if row := rows["f"]; row.Status != "partial" || !strings.Contains(row.Reason, "-gline-tables-only") {
			t.Errorf("%+v, want partial", row)
		}
	})
}
