package e2e

import (
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestConversionsEqualTheCompilers(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"g++", "clang++-19"} {
		program := buildOne(t, compiler, "languages/cxx/conversions.cc", "-std=c++20 -g -O0")
		want := map[string]string{"both->numbers:hex": "02010403"}
		for line := range strings.Lines(fixture.Tool(t, program)) {
			expression, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			want["("+expression+")"] = value
		}
		wantRawValues(t, program, "observe", want)
		wantTraced(t, program, "observe n=both->own if both->zero && *both->zero == 0", "n=4")
		wantRefused(t, program, "compare it with nil", "-e", "observe if both->zero == 0")
		wantRefused(t, program, "virtual base", "-e", "observe ((Both *)common)->own")
	}
}

func TestGoInterfacesAreNoNumbersOrBuffers(t *testing.T) {
	t.Parallel()
	program := goBuild{}.build(t, goValues)
	for probe, message := range map[string]string{
		"main.fail len(err)":              "has no length",
		"main.fail err:hex[4]":            "err:string",
		"main.show if value == 0":         "compare it with nil",
		"main.show (value.(string) + 1)":  "not a number",
		"main.parse%return (1 + $retval)": "name one of its members",
	} {
		wantRefused(t, program, message, "-e", probe)
	}
}
