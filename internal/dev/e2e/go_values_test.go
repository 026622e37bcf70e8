package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const goValues = "golang/values/main.go"

// goValueBuilds has, in the sample too, a release with the old layout of maps.
func goValueBuilds() []goBuild {
	if hasGoMatrix() {
		return goBuilds()
	}
	return []goBuild{{}, {unoptimized: true}, {stripped: true}, {release: "1.19"}}
}

// member is one of a JSON object's, whose order matters to %v.
type member struct {
	name  string
	value any
}

func decodeInOrder(t *testing.T, decoder *json.Decoder) any {
	token, err := decoder.Token()
	if err != nil {
		t.Fatal(err)
	}
	opening, isNested := token.(json.Delim)
	if !isNested {
		return token
	}
	elements, members := []any{}, []member{}
	for decoder.More() {
		if next := decodeInOrder(t, decoder); opening == '[' {
			elements = append(elements, next)
		} else {
			members = append(members, member{next.(string), decodeInOrder(t, decoder)})
		}
	}
	_, _ = decoder.Token()
	if opening == '[' {
		return elements
	}
	return members
}

func memberNamed(object any, name string) (any, bool) {
	members, _ := object.([]member)
	if i := slices.IndexFunc(members, func(m member) bool { return m.name == name }); i >= 0 {
		return members[i].value, true
	}
	return nil, false
}

// asPercentV prints a traced value by fmt's rules.
func asPercentV(value any) string {
	var words []string
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			words = append(words, asPercentV(element))
		}
		return "[" + strings.Join(words, " ") + "]"
	case []member:
		if text, found := memberNamed(value, "text"); found {
			return text.(string)
		}
		if name, found := memberNamed(value, "type"); found {
			held, _ := memberNamed(value, "value")
			if held != nil && strings.HasPrefix(name.(string), "*") {
				return "&" + asPercentV(held)
			}
			return asPercentV(held)
		}
		if entries, found := memberNamed(value, "entries"); found {
			for _, entry := range entries.([]any) {
				words = append(words, asPercentV(entry.([]member)[0].value)+":"+asPercentV(entry.([]member)[1].value))
			}
			slices.Sort(words)
			return "map[" + strings.Join(words, " ") + "]"
		}
		for _, field := range value {
			words = append(words, asPercentV(field.value))
		}
		return "{" + strings.Join(words, " ") + "}"
	}
	return fmt.Sprint(value)
}

func TestGoValuesEqualFmt(t *testing.T) {
	eachGoBuild(t, goValueBuilds(), func(t *testing.T, b goBuild) {
		program := b.build(t, goValues)
		probes := []string{"main.show value", "main.fail%return $error", "main.clock at took", "main.identify $goid"}
		if b.stripped {
			probes = []string{"main.show $arg1:any", "main.fail $arg2:error", "main.identify $goid"}
		}
		var args []string
		for _, probe := range probes {
			args = append(args, "-e", program+":"+probe)
		}
		report, rest := runJSON(t, "trace", append(args, "--", program)...)
		var got, want []string
		for line := range strings.Lines(rest.mustSucceed(t).Stdout) {
			if !b.stripped || !strings.HasPrefix(line, "clock") {
				want = append(want, strings.TrimSuffix(line, "\n"))
			}
		}
		for _, hit := range decodeLines[struct {
			Event string
			Args  json.RawMessage
		}](t, report) {
			if hit.Event != "" {
				got = append(got, asFixturePrints(t, hit.Event, hit.Args))
			}
		}
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("-fmt +utrace\n%s", difference)
		}
	})
}

func asFixturePrints(t *testing.T, event string, args json.RawMessage) string {
	decoder := json.NewDecoder(strings.NewReader(string(args)))
	decoder.UseNumber()
	words := []string{strings.TrimSuffix(event[strings.LastIndexByte(event, '.')+1:], "%return")}
	for _, arg := range decodeInOrder(t, decoder).([]member) {
		if name, isInterface := memberNamed(arg.value, "type"); isInterface {
			words = append(words, asPercentV(name))
		}
		if arg.name == "took" {
			nanoseconds, _ := arg.value.(json.Number).Int64()
			arg.value = time.Duration(nanoseconds)
		}
		words = append(words, asPercentV(arg.value))
	}
	return strings.Join(words, "\t")
}

// tracedText returns what trace prints for the values of each hit, under the probe's index.
func tracedText(t *testing.T, program string, probes []string) [][]string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	args := []string{"trace", "-o", path}
	for i, probe := range probes {
		args = append(args, "-e", fmt.Sprintf("probe%dx=%s:%s", i, program, probe))
	}
	run(t, append(args, "--", program)...).mustSucceed(t)
	report, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	texts := make([][]string, len(probes))
	for _, found := range regexp.MustCompile(`(?m)probe(\d+)x *(.*)$`).FindAllStringSubmatch(string(report), -1) {
		i, _ := strconv.Atoi(found[1])
		texts[i] = append(texts[i], found[2])
	}
	return texts
}

// wantTexts takes each probe with its hits, apart by " | ". A "…" stands for any text.
func wantTexts(t *testing.T, program string, cases [][2]string) {
	t.Helper()
	var probes []string
	for _, c := range cases {
		probes = append(probes, c[0])
	}
	for i, hits := range tracedText(t, program, probes) {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(cases[i][1]), "…", ".*") + "$"
		if got := strings.Join(hits, " | "); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s\ngot  %.2000s\nwant %s", probes[i], got, cases[i][1])
		}
	}
}

func TestGoPathsAndConditions(t *testing.T) {
	eachGoBuild(t, goValueBuilds(), func(t *testing.T, b goBuild) {
		program := b.build(t, goValues)
		if b.stripped {
			wantTexts(t, program, [][2]string{
				{`main.hold i=$arg1.(*main.order).Item n=$arg1.(*main.order).Stock["left"] v=$arg1.(int)`,
					`i="tea" n=7 v=<holds another type> | i=<holds another type> n=<holds another type> v=7`},
				{`main.hold name=$arg3.(*os.File).name`, `name="/dev/stdout" | name=<holds another type>`},
				{`main.fail n=$arg1 if $arg2:error == "EOF"`, `n=1`},
				{`main.fail n=$arg1 if $arg2:error == nil`, `n=0`},
			})
			return
		}
		wantTexts(t, program, [][2]string{
			{`main.hold y=value.(*main.order).y t=value.(*main.order).Tags[1] p=value.(*main.order).Note.(main.point)`,
				`y=2 t="b" p={X=3, y=4} | y=<holds another type> t=<holds another type> p=<holds another type>`},
			{`main.hold t=value.(*main.order).Tags[2] n=len(value.(*main.order).Tags) if writer.(*os.File).name ~ "*stdout"`,
				`t=<index out of range> n=2`},
			{`main.hold value if value.(int) == 7`, `value=int(7)`},
			{`main.show value if value == "text" || value == nil`, `value=nil | value=string("text")`},
			{`main.endless value`, `value=*main.ring{next=*main.ring{…<nested too deep>…}} | value=string("long …"...) | value=[]main.order([{…]...)`},
			{`main.fail n if err ~ "*no such file*"`, `n=4 | n=5 | n=9 | n=16`},
			{`main.fail%return p=$error.(*io/fs.PathError).Path e=$error.(*fs.PathError).Err if n == 5`,
				`p="/no/such/file" e=syscall.Errno("no such file or directory")`},
			{`main.custom err if err.(*main.refusal).Code == 403`, `err=*main.refusal{Code=403, Reason="closed"}`},
			{`main.custom err if err.(*io/fs.PathError).Op == "open"`,
				`err=*fs.PathError{Op="open", Path="/x", Err=*main.refusal{Code=1, Reason="inner"}}`},
			{`main.lookUp a=words["a key of several words 899"] b=words["a key of several words 5"] c=words[""] n=len(words)`,
				`a=899 b=<no such key> c=-1 n=900 | a=<no such key> b=<no such key> c=<no such key> n=0`},
			{`main.lookUp a=numbers[-77] b=numbers[77] c=lists["Accept"][1] if numbers != nil`, `a="minus 77" b=<no such key> c="image"`},
			{`main.lookUp lists big`, `lists={"Accept": ["text", "image"]} big={[1, 0, …]...: {words=[2, 0, …]...}} | lists=nil big=nil`},
			{`main.lookUp numbers if lists["Accept"][0] == "text"`, `numbers={…: "minus …"}...(900 in all)`},
			{`main.grown n=numbers[-1] if len(numbers) >= 1000`, `n=<no such key> | n=<the map is too large to search>`},
			{`main.clock at took if took > 1s`, `at="2009-11-10 22:00:00.000000005 +0000 UTC" took=1.5s`},
		})
	})
}

func TestGoMapsAreSearchedWhileTheyGrow(t *testing.T) {
	builds := slices.DeleteFunc(goValueBuilds(), func(b goBuild) bool { return b.stripped || b.unoptimized })
	eachGoBuild(t, builds, func(t *testing.T, b goBuild) {
		program := b.build(t, goValues)
		probe := "main.grown n=len(numbers) first=numbers[0] middle=numbers[len(numbers)/2] last=numbers[len(numbers)-1]"
		hits, _ := traceJSON(t, "-e", program+":"+probe+" if len(numbers) <= 1000", "--", program)
		if len(hits) != 1000 {
			t.Fatalf("%d hits", len(hits))
		}
		for i, hit := range hits {
			want := fmt.Sprint(i+1, 0, (i+1)/2*((i+1)/2), i*i)
			if got := fmt.Sprintf("%v %v %v %v", hit.Args["n"], hit.Args["first"], hit.Args["middle"], hit.Args["last"]); got != want {
				t.Fatalf("got %s %v, want %s", got, hit.Unavailable, want)
			}
		}
	})
}

func TestGoErrorsGroupByText(t *testing.T) {
	t.Parallel()
	program := goBuild{}.build(t, goValues)
	groups := func(row statRow, name string) map[string]int64 {
		counts := map[string]int64{}
		for _, group := range row.Groups {
			counts[fmt.Sprint(group.Values[name].(map[string]any)["text"])] += group.Count
		}
		if len(counts) != len(row.Groups) || row.Status != "ok" {
			t.Errorf("groups are split: %+v", row)
		}
		return counts
	}
	rows := statJSON(t, "-e", program+":main.custom err", "--", program)
	if difference := cmp.Diff(map[string]int64{
		"worker 0": 100, "worker 1": 100, "worker 2": 100, `*main.refusal{Code=403, Reason="closed"}`: 1,
		`*fs.PathError{Op="open", Path="/x", Err=*main.refusal{Code=1, Reason="inner"}}`: 1,
	}, groups(rows[program+":main.custom"], "err")); difference != "" {
		t.Error(difference)
	}

	rows = statJSON(t, "-e", program+":main.*%return $error if $error != nil", "--", program)
	if got := slices.Sorted(maps.Keys(rows)); !slices.Equal(got, []string{program + ":main.fail%return", program + ":main.parse%return"}) {
		t.Errorf("the functions that return an error are taken to be %q", got)
	}
	if got := groups(rows[program+":main.parse%return"], "error"); len(got) != 1 || got["unexpected EOF"] != 3 {
		t.Error(got)
	}

	// A text that cannot be known decides nothing.
	report, _ := runJSON(t, "stat", "-e", program+`:main.custom if err ~ "worker*"`, "--", program)
	if row := decodeLines[struct{ Count, Undecided int }](t, report)[0]; row.Count != 300 || row.Undecided != 2 {
		t.Error(report)
	}
}

func TestGoValueMistakesAreNamed(t *testing.T) {
	t.Parallel()
	program, stripped := goBuild{}.build(t, goValues), goBuild{stripped: true}.build(t, goValues)
	for probe, message := range map[string]string{
		program + ":main.hold value.(*main.ordre)":      "did you mean *main.order",
		program + ":main.hold value.(*main.order).Itme": "its fields are point, Item",
		program + ":main.hold value.(io.Writer)":        "assert the concrete type",
		program + ":main.fail n.(int)":                  "is no interface",
		program + ":main.lookUp words[1]":               "are strings",
		program + `:main.lookUp numbers["a"]`:           "are integers",
		program + `:main.lookUp big[1]`:                 "can be looked up",
		program + ":main.show%return $error":            "returns no error",
		program + ":runtime.memmove $goid":              "$goid exists only in Go code",
		stripped + ":main.parse%return $error":          "$retval:error",
	} {
		if got := run(t, "trace", "-e", probe, "--", program); got.Status != 125 || !strings.Contains(got.Stderr, message) {
			t.Errorf("%s: want %q, got status %d: %s", probe, message, got.Status, got.Stderr)
		}
	}
}
