package resolve

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/backend/uprobe/kernel"
	"utrace/internal/dev/fixture"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/resolve/locate"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var goldenProbes = []struct {
	text    string
	options Options
}{
	{text: "app:*,app:leaf"},
	{text: "all=app:leaf,all=app:l*,all=app:forward"},
	{text: "app:leaf+0 $arg1:s32,app:0x10020 $arg9 $pid $comm"},
	{text: "app:leaf $args"},
	{text: "app:leaf a=*$arg1:u8 b=$arg2[3]:s16 c=$arg2[3]:string d=+8($arg1):string e=$arg1:x16[2] f=$arg1:f64"},
	{text: "app:leaf @level wide=@level:s64 at=&@level @banner:string bytes=@banner:u8[2] %sp"},
	{text: "app:%shop:* $args"},
	{text: "app:paid $arg2:string"},
	{text: `app:leaf if $arg1:u8 > 2.5 && !($arg2:string ~ "*.c" || $arg1:u8 == -1)`},
	{text: "app:leaf%return $retval @level"},
	{text: "app:leaf%return $arg1 $retval if $retval > 0 && $arg2 != 1"},
	{text: "app:forward%return,app:_start%return"},
	{text: "all=app:* $arg1 $retval:s32,app:%done", options: Options{Latency: true}},
	{text: "app:leaf,app:_start", options: Options{Latency: true, Returns: KernelReturns}},
	{text: "app:%paid..%done $arg1,app:leaf..marked%return $arg1 $retval"},
	{text: "app:%done $arg1"},
	{text: "app:leaf $retval"},
	{text: "app:leaf @banner"},
	{text: "app:leaf $arg1->next"},
	{text: "app:leaf $arg1 arg1=$arg2"},
	{text: `app:leaf n=$arg2:s8 if $arg1 == "text" && n == 'a'`},
	{text: `app:leaf if $arg1:s32 == "text"`},
	{text: `app:leaf if $comm ~ "*a*"`},
	{text: "app:leaf+1"},
	{text: "app:leaf+99"},
	{text: "app:0x20000"},
	{text: "app:laef"},
	{text: "app:level"},
	{text: "app:%shop:pad"},
}

func TestGoldenPlans(t *testing.T) {
	for arch, target := range map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"} {
		path := fixture.Build(t, fixture.Program{
			Compiler: target + "-gcc", Sources: []string{"plans/program.S"}, Name: "app",
			Flags: []string{"-nostdlib", "-static", "-Wl,-Ttext=0x10000,-Tdata=0x20000,--build-id=none", "-idirafter/usr/include/" + hostTriple()},
		})
		var text strings.Builder
		for _, probe := range goldenProbes {
			options := probe.options
			options.Scope, options.Placement = locate.Scope{Command: path, AnyMachine: true}, place.Options{NoMove: true, Costs: kernel.Traits{}.Assess}
			fmt.Fprintf(&text, "> %s\n", probe.text)
			if plan, err := buildText(t, probe.text, options); err != nil {
				fmt.Fprintf(&text, "error: %s\n", strings.ReplaceAll(err.Error(), filepath.Dir(path), ""))
			} else {
				writePlan(&text, plan)
			}
			text.WriteString("\n")
		}
		golden := fixture.Source("plans/" + arch + ".golden")
		if *update {
			if err := os.WriteFile(golden, []byte(text.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), text.String()); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got; -update rewrites it):\n%s", arch, err, diff)
		}
	}
}

// hostTriple names the folder in which Debian keeps sys/sdt.h.
func hostTriple() string {
	return map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[fixture.Arch()] + "-linux-gnu"
}

func buildText(t testing.TB, text string, options Options) (*plan.Plan, error) {
	t.Helper()
	probes, err := spec.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Build(probes, options)
	if err == nil {
		t.Cleanup(plan.Close)
	}
	return plan, err
}

func writePlan(w *strings.Builder, plan *plan.Plan) {
	for _, event := range plan.Events {
		fmt.Fprintf(w, "%s %s %s\n", event.Name, event.Kind, [...]string{"hits", "calls", "returns", "spans"}[event.Mode])
		for _, site := range event.Sites {
			fmt.Fprintf(w, "  %#x %s %s pair %d\n", site.Address, site.Role, site.Label, site.Pair)
			for _, value := range site.Values {
				fmt.Fprintf(w, "    %s = %s\n", value.Name, valueText(value))
			}
			for _, c := range site.Comparisons {
				relation := [...]string{"==", "!=", "<", "<=", ">", ">=", "starts", "ends", "fits"}[c.Relation]
				fmt.Fprintf(w, "    test %d: %s %s %d %q\n", c.Index, valueText(c.Value), relation, c.Integer, c.Text)
			}
		}
		for _, skip := range event.Skipped {
			fmt.Fprintf(w, "  skipped %s: %s\n", skip.Label, skip.Reason)
		}
		for _, note := range event.Notes {
			fmt.Fprintf(w, "  note: %s\n", note)
		}
	}
}

func valueText(value fetch.Value) string {
	if value.Unavailable.IsSet() {
		return "unavailable: " + value.Unavailable.Text
	}
	formats := map[fetch.Op]string{
		fetch.Const: "%d", fetch.Register: "r%d", fetch.Address: "@%#x", fetch.Load: "load%d",
		fetch.SignExtend: "sext%d", fetch.ZeroExtend: "zext%d",
	}
	var parts []string
	for _, step := range value.Expr {
		text := map[fetch.Op]string{fetch.Add: "+", fetch.ProcessID: "pid"}[step.Op]
		if format, hasArg := formats[step.Op]; hasArg {
			text = fmt.Sprintf(format, step.Arg)
		}
		parts = append(parts, text)
	}
	for _, member := range value.Members {
		parts = append(parts, valueText(member))
	}
	return fmt.Sprintf("%s/%d(%s)", value.TypeName, value.Size, strings.Join(parts, " "))
}
