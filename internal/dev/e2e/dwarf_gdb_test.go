package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// gdbProbe is a place and values, in gdb's spelling and in ours.
type gdbProbe struct {
	Location string
	Values   []string
	point    string
}

// gdbHits holds, for each probe, the values at each of its hits.
type gdbHits [][]map[string]any

// askGDB runs command under gdb with a breakpoint for each probe.
func askGDB(t *testing.T, probes []gdbProbe, env []string, command ...string) gdbHits {
	t.Helper()
	request := filepath.Join(t.TempDir(), "request.json")
	text, _ := json.Marshal(probes)
	if err := os.WriteFile(request, text, 0o600); err != nil {
		t.Fatal(err)
	}
	gdb := exec.Command("gdb", slices.Concat([]string{
		"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load python-scripts off",
		"-x", fixture.Source("dwarf/oracle.py"), "--args",
	}, command)...)
	gdb.Env = append(append(os.Environ(), "REQUEST="+request), env...)
	output := runCommand(t, gdb).mustSucceed(t)
	if strings.Contains(output.Stderr, "Traceback") {
		t.Fatal(output.Stderr)
	}
	hits := make(gdbHits, len(probes))
	for line := range strings.Lines(output.Stdout) {
		if row, isHit := strings.CutPrefix(line, "HIT "); isHit {
			hit := decodeLines[struct {
				Probe  int
				Values map[string]any
			}](t, row)[0]
			hits[hit.Probe] = append(hits[hit.Probe], hit.Values)
		}
	}
	return hits
}

// traceProbes is askGDB's counterpart. It also returns why values were unavailable.
func traceProbes(t *testing.T, target string, probes []gdbProbe, rest ...string) (gdbHits, map[string]string) {
	t.Helper()
	var args []string
	for i, probe := range probes {
		args = append(args, "-e", fmt.Sprintf("p%d=%s:%s %s", i, target, probe.point, strings.Join(probe.Values, " ")))
	}
	rows, summary := traceJSON(t, append(args, rest...)...)
	if summary.Lost != 0 {
		t.Fatalf("%d events were lost", summary.Lost)
	}
	hits, reasons := make(gdbHits, len(probes)), map[string]string{}
	for _, row := range rows {
		var i int
		if _, err := fmt.Sscanf(row.Event, "p%d", &i); err != nil {
			t.Fatal(err)
		}
		hits[i] = append(hits[i], row.Args)
		for name, reason := range row.Unavailable {
			reasons[probes[i].point+" "+name] = reason
		}
	}
	return hits, reasons
}

// markedProbes reads the "// AT name values..." comments of sources.
func markedProbes(t *testing.T, sources ...string) []gdbProbe {
	t.Helper()
	var probes []gdbProbe
	for _, source := range sources {
		text, err := os.ReadFile(fixture.Source(source))
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if _, mark, found := strings.Cut(line, "// AT "); found {
				point := fmt.Sprintf("%s:%d", filepath.Base(source), i+1)
				probes = append(probes, gdbProbe{point, strings.Fields(mark)[1:], point})
			}
		}
	}
	return probes
}

// markedPoint is FILE:LINE of the comment "// AT name".
func markedPoint(t *testing.T, source, name string) string {
	t.Helper()
	text, err := os.ReadFile(fixture.Source(source))
	before, _, found := strings.Cut(strings.ReplaceAll(string(text), "\n", " \n"), "// AT "+name+" ")
	if !found {
		t.Fatalf("%s has no mark %s (%v)", source, name, err)
	}
	return fmt.Sprintf("%s:%d", filepath.Base(source), strings.Count(before, "\n")+1)
}

// leavesOf flattens a value. Addresses differ from run to run, so only null is kept.
func leavesOf(path string, value any, leaves map[string]string) map[string]string {
	switch v := value.(type) {
	case nil:
	case map[string]any:
		for name, member := range v {
			leavesOf(strings.TrimPrefix(path+"."+name, "."), member, leaves)
		}
	case []any:
		for i, element := range v {
			leavesOf(fmt.Sprintf("%s[%d]", path, i), element, leaves)
		}
	case json.Number:
		leaves[path] = strings.TrimSuffix(v.String(), ".0")
	default:
		if leaves[path] = fmt.Sprint(v); strings.HasPrefix(leaves[path], "0x") && leaves[path] != "0x0" {
			leaves[path] = "an address"
		}
	}
	return leaves
}

// wantSameAsGDB requires the same hits, and every value that gdb reads outside
// vector registers.
func wantSameAsGDB(t *testing.T, probes []gdbProbe, want, got gdbHits, reasons map[string]string) {
	t.Helper()
	for i, probe := range probes {
		if len(want[i]) == 0 || len(got[i]) != len(want[i]) {
			t.Errorf("%s: %d hits; gdb has %d", probe.point, len(got[i]), len(want[i]))
			continue
		}
		for hit := range want[i] {
			ours := leavesOf("", got[i][hit], map[string]string{})
			for path, theirs := range leavesOf("", want[i][hit], map[string]string{}) {
				reason := reasons[probe.point+" "+path]
				if value, read := ours[path]; value != theirs && (read || !strings.Contains(reason, "vector")) {
					t.Errorf("%s, hit %d: %s is %q %s; gdb has %q", probe.point, hit, path, value, reason, theirs)
				}
			}
		}
	}
}
