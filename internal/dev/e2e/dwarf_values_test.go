package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// valueCase is a probe, less its target, and the JSON of its values at each hit.
type valueCase struct{ probe, want string }

func wantValues(t *testing.T, target string, cases []valueCase, rest ...string) {
	t.Helper()
	var args []string
	for i, c := range cases {
		args = append(args, "-e", fmt.Sprintf("p%d=%s:%s", i, target, c.probe))
	}
	rows, _ := traceJSON(t, append(args, rest...)...)
	for i, c := range cases {
		var got, reasons []string
		for _, row := range rows {
			if row.Event == fmt.Sprintf("p%d", i) {
				var text strings.Builder
				encoder := json.NewEncoder(&text)
				encoder.SetEscapeHTML(false)
				_ = encoder.Encode(row.Args)
				got, reasons = append(got, strings.TrimSpace(text.String())), append(reasons, fmt.Sprint(row.Unavailable))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\n got %s\nwant %s\n%s", c.probe, strings.Join(got, " "), c.want, reasons)
		}
	}
}

// eachBuild builds source with every compiler and set of flags.
func eachBuild(t *testing.T, source string, compilers, flagSets []string, test func(t *testing.T, program string)) {
	t.Helper()
	t.Parallel()
	for _, compiler := range compilers {
		for _, flags := range flagSets {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				test(t, fixture.Build(t, fixture.Program{Compiler: compiler, Sources: strings.Fields(source), Flags: strings.Fields(flags)}))
			})
		}
	}
}

var (
	cCompilers = []string{"gcc", "clang-19"}
	bothLevels = []string{"-g -O0", "-g -O2"}
)

func TestTypedResultsAndParameters(t *testing.T) {
	eachBuild(t, "dwarf/results.c", cCompilers, bothLevels, func(t *testing.T, program string) {
		cases := []valueCase{
			{"negative n $retval low=$retval:u8", `{"low":255,"n":1,"retval":-1}`},
			{"byte $retval", `{"retval":201}`},
			{"truth $retval", `{"retval":true}`},
			{"colour $retval if $retval == GREEN", `{"retval":"GREEN"}`},
			{"text $retval first=*$retval", `{"first":101,"retval":"ext"}`},
			{"real $retval", `{"retval":null}`},
			{"nothing $retval", `{"retval":null}`},
			{"small $retval", `{"retval":{"a":-1,"b":7,"c":1000}}`},
			{"mixed n $retval.count", `{"n":1,"retval.count":41}`},
		}
		if fixture.Arch() == "amd64" {
			cases = append(cases,
				valueCase{"mixed in.count $retval", `{"in.count":40,"retval":{"count":41,"weight":null}}`},
				valueCase{"large in n $retval.values[3]", `{"in":{"values":[1,2,3,4]},"n":1,"retval.values[3]":5}`})
		}
		wantValues(t, program, cases, "--latency", "--", program)
	})
}

func TestArraysOfVariableLength(t *testing.T) {
	eachBuild(t, "dwarf/results.c", cCompilers, []string{"-g -O0"}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{markedPoint(t, "dwarf/results.c", "varying") + " squares squares[3] squares[4]", `{"squares":[0,1,4,9],"squares[3]":9,"squares[4]":null}`},
		}, "--", program)
	})
}

func TestValuePathsAndTypes(t *testing.T) {
	eachBuild(t, "dwarf/shop.c dwarf/sink.c", []string{"gcc"}, []string{"-g -O0"}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{`checkout a=(*item).next->code b=(&item->sizes[1])[0][0] c=item->price:x16 d=item->code:u8[2] e=*&discount if item->name == "pear"`,
				`{"a":"APPL","b":0,"c":"0x1e","d":[80,49],"e":1}`},
			{"in_memory ledger->entries unseen if count > 8", `{"ledger->entries":3,"unseen":99}`},
			{"checkout discount if item->state == OPEN && item->weight > 1.25", `{"discount":0} {"discount":2}`},
			{"pieces $params if scale == 8", `{"pair":{"left":0,"right":7000},"scale":8}`},
		}, "--", program)
	})
}

// gdb shows the value after all the statements at an address, so the truth here
// is what it shows without optimisation.
func TestStatementsAtOneAddressHaveTheirOwnValues(t *testing.T) {
	t.Parallel()
	build := func(level string) string {
		return fixture.Build(t, fixture.Program{Sources: []string{"dwarf/views.c", "dwarf/sink.c"}, Flags: []string{"-g", level}})
	}
	optimized, probes := build("-O2"), markedProbes(t, "dwarf/views.c")
	got, reasons := traceProbes(t, optimized, probes, "--", optimized)
	wantSameAsGDB(t, probes, askGDB(t, probes, nil, build("-O0")), got, reasons)
}

func TestLibraryVariables(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"-ftls-model=global-dynamic", "-ftls-model=initial-exec", "-mtls-dialect=gnu2"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			library := fixture.Program{Sources: []string{"dwarf/library.c"}, Name: "libbump.so", Flags: []string{"-g", "-O2", "-shared", "-fPIC", model}}
			program := fixture.Build(t, fixture.Program{Sources: []string{"dwarf/library_user.c"}, Flags: []string{"-g"}, Libraries: []fixture.Program{library}})
			wantValues(t, filepath.Join(filepath.Dir(program), "libbump.so"), []valueCase{{
				markedPoint(t, "dwarf/library.c", "bump") + " e=exported_local p=private_local copied",
				`{"copied":51,"e":22,"p":32} {"copied":151,"e":121,"p":131}`,
			}}, "--", program)
		})
	}
}

func TestCPlusPlusValues(t *testing.T) {
	eachBuild(t, "dwarf/classes.cc", []string{"g++", "clang++-19"}, bothLevels, func(t *testing.T, program string) {
		probes := markedProbes(t, "dwarf/classes.cc")
		want := askGDB(t, probes, nil, program)
		if strings.Contains(t.Name(), "/g++") {
			shellIn(t, program, "cp classes twin; dwz -m common.debug -M common.debug classes twin")
		}
		got, reasons := traceProbes(t, program, probes, "--", program)
		wantSameAsGDB(t, probes, want, got, reasons)
		wantValues(t, program, []valueCase{
			{"shop::Cart::add name label view", `{"label":"short","name":"a name that is too long for the inline buffer","view":"viewed"}`},
			{"shop::twice n", `{"n":7}`},
			{"shop::shout%return text times $retval", `{"retval":"hey!!","text":"hey","times":2}`},
			{"shop::mirrored%return point $retval", `{"point":{"x":1,"y":8},"retval":{"x":8,"y":1}}`},
			{"shop::widened%return a $retval", `{"a":1,"retval":{"a":1,"b":2,"c":3}}`},
		}, "--", program)
	})
}

func TestRustValues(t *testing.T) {
	eachBuild(t, "dwarf/values.rs", []string{"rustc"}, []string{"-g", "-g -O"}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{"values::describe label *order amounts change", `{"*order":{"id":7,"owner":"ann","paid":true},"amounts":[3,-4],"change":-1,"label":"two"}`},
			{"values::first_word%return text $retval", `{"retval":"two","text":"two words"}`},
		}, "--", program)
	})
}

func TestGoValues(t *testing.T) {
	eachBuild(t, "dwarf/gosrc/values.go", []string{"go"}, []string{"", "-gcflags=-N"}, func(t *testing.T, program string) {
		wantValues(t, program, []valueCase{
			{"main.(*store).get *s s.y s.sizes[1] s.sizes[2]", `{"*s":{"name":"shelf","point":{"x":-1,"y":2},"sizes":[4,5]},"s.sizes[1]":5,"s.sizes[2]":null,"s.y":2}`},
			{`main.(*store).get limit weight at ok opened g=main.opened if key == "key"`, `{"at":{"x":-3,"y":70000},"g":3,"limit":9,"ok":true,"opened":3,"weight":null}`},
			{"main.(*store).get%return key value count $retval.count err.tab", `{"count":15,"err.tab":"0x0","key":"key","retval.count":15,"value":"shelfkey"}`},
			{markedPoint(t, "dwarf/gosrc/values.go", "get") + " total s.name", `{"s.name":"shelf","total":15}`},
			{"main.spill $params", `{"a":"a","b":"bb","c":"","data":[114,97,119],"last":99,"numbers":[1,2,3],"pair":[7,-8]}`},
			{"main.spill%return data:string $retval", `{"data":"raw","retval":{"n":105,"sums":[3,-8]}}`},
			{"main.larger%return a b $retval", `{"a":4,"b":6,"retval":6}`},
			{"main.(*box).swap b.content next n", `{"b.content":1,"n":9,"next":8}`},
			{"main.escapes n", `{"n":12}`},
			{"main.double", `{} {}`},
		}, "--", program)
	})
}

// Whatever survives optimisation must equal the unoptimised program's value.
func TestComputedValues(t *testing.T) {
	const sources = "dwarf/computed.c dwarf/sink.c"
	eachBuild(t, sources, cCompilers, []string{"-gdwarf-4 -O2", "-gdwarf-5 -O2"}, func(t *testing.T, program string) {
		probes := markedProbes(t, "dwarf/computed.c")
		got, reasons := traceProbes(t, program, probes, "--", program)
		// gdb prints wrong numbers for some of clang's formulas.
		if strings.Contains(t.Name(), "gcc") {
			wantSameAsGDB(t, probes, askGDB(t, probes, nil, program), got, reasons)
		}
		plain := fixture.Build(t, fixture.Program{Sources: strings.Fields(sources), Flags: []string{"-g"}})
		truth, _ := traceProbes(t, plain, probes, "--", plain)
		read := 0
		for i := range probes {
			for hit := range got[i] {
				want := leavesOf("", truth[i][hit], map[string]string{})
				for name, value := range leavesOf("", got[i][hit], map[string]string{}) {
					if read++; value != want[name] {
						t.Errorf("%s, hit %d: %s is %s, but %s without optimisation", probes[i].point, hit, name, value, want[name])
					}
				}
			}
		}
		if read < 50 {
			t.Errorf("only %d values were read: %v", read, reasons)
		}
	})
}
