package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

const containersSource = "languages/cxx/containers.cc"

var cxxBuilds = []string{"g++ -O0", "g++ -O2", "clang++-19 -O0 -stdlib=libc++", "clang++-19 -O2 -stdlib=libc++"}

// sortUnordered hides the order of hash tables, in which the libraries differ.
func sortUnordered(hits []map[string]any) []map[string]any {
	byText := func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	for _, hit := range hits {
		hashed, _ := hit["hashed"].(map[string]any)
		for _, list := range []any{hashed["entries"], hit["seen"]} {
			elements, _ := list.([]any)
			slices.SortFunc(elements, byText)
		}
	}
	return hits
}

// Debian has gdb's printers only for libstdc++, so they speak for the other builds too.
func TestCxxTypesEqualGDBs(t *testing.T) {
	t.Parallel()
	const members = "name view numbers words window fixed limit note choice owned closed shared " +
		"ordered lists aligned hashed members seen"
	reference := buildOne(t, "g++", containersSource, "-std=c++20 -g -O0")
	want := sortUnordered(askPrinters(t, "/usr/share/gcc/python", reference, "inspect", members))
	for _, build := range cxxBuilds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			compiler, flags, _ := strings.Cut(build, " ")
			program := buildOne(t, compiler, containersSource, "-std=c++20 -g "+flags)
			if diff := cmp.Diff(want, sortUnordered(traceShelf(t, program, "inspect", members))); diff != "" {
				t.Errorf("(-gdb +utrace)\n%s", diff)
			}
		})
	}
}

// This one needs no gdb, and so runs in the guests.
func TestCxxContainers(t *testing.T) {
	t.Parallel()
	for _, build := range cxxBuilds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			compiler, flags, _ := strings.Cut(build, " ")
			if fixture.Arch() == "arm64" {
				flags += " -static-libstdc++ -static-libgcc"
			}
			program := buildOne(t, compiler, containersSource, "-std=c++20 -g "+flags)
			checkContainerPaths(t, program)
			checkTreeWalks(t, program)
			wantGroupCounts(t, program, "consider offer", map[string]int64{
				`{"offer":{"variant":"nullopt"}}`:            6,
				`{"offer":{"value":0,"variant":"optional"}}`: 3,
				`{"offer":{"value":1,"variant":"optional"}}`: 3,
			})
			rows, _ := traceJSON(t, "-e", program+":damaged reversed wild", "--", program)
			if len(rows) != 1 || !strings.Contains(rows[0].Unavailable["reversed"], "inconsistent") ||
				!slices.Equal(rows[0].Truncated, []string{"wild"}) {
				t.Errorf("damaged vectors read as %+v", rows)
			}
		})
	}
}

func checkContainerPaths(t *testing.T, program string) {
	wantValues(t, program, []valueCase{
		{"inspect a=shelf->owned->y b=*shelf->closed c=shelf->shared->y if round == 0 || round == 3",
			`{"a":null,"b":{"x":null,"y":null},"c":null} {"a":1,"b":{"x":3,"y":2},"c":3}`},
		{"inspect n=*shelf->limit", `{"n":0} {"n":null} {"n":1} {"n":null}`},
		{"inspect a=shelf->choice[1] b=shelf->choice.Point.y if round % 2 == 1", `{"a":42,"b":null} {"a":null,"b":-2}`},
		{"inspect s=shelf->letters", `{"s":""} {"s":"a"} {"s":"ab"} {"s":"abc"}`},
		{"inspect n=len(shelf->hashed) w=shelf->words[round - 2] if round == 2", `{"n":2,"w":"a"}`},
		{"inspect m=shelf->ordered s=shelf->members if round == 1", `{"m":{"entries":[{"key":10,"value":0}],"size":1},"s":[100]}`},
		{`inspect round if shelf->choice == string || shelf->name == "eleven char"`, `{"round":1} {"round":2}`},
		{"inspect round if shelf->shared != nil && shelf->limit == nil", `{"round":3}`},
		{"repeat%return $retval if times == 1", `{"retval":"eleven char"}`},
		{"half%return $retval if n > 1", `{"retval":{"value":1,"variant":"optional"}} {"retval":{"variant":"nullopt"}}`},
		{"Stream::flush p=this->Writer.position uses level code", `{"code":6,"level":5,"p":2,"uses":3}`},
	}, "--", program)
	for _, value := range []string{"position", "this->position"} {
		wantFailure(t, run(t, "trace", "-e", program+":Stream::flush "+value, "--", program),
			"ambiguous", "Reader.position or Writer.position")
	}
}

func checkTreeWalks(t *testing.T, program string) {
	report, rest := runJSON(t, "trace", "-e", program+":walk tree", "--", program)
	rows, _ := parseTrace(t, report)
	var got strings.Builder
	for _, row := range rows {
		tree, _ := row.Args["tree"].(map[string]any)
		entries, _ := tree["entries"].([]any)
		fmt.Fprint(&got, tree["size"])
		for _, entry := range entries {
			pair, _ := entry.(map[string]any)
			fmt.Fprint(&got, " ", pair["key"])
		}
		fmt.Fprintln(&got)
	}
	if diff := cmp.Diff(rest.mustSucceed(t).Stdout, got.String()); diff != "" || len(rows) == 0 {
		t.Errorf("(-printed +traced)\n%s", diff)
	}
}
