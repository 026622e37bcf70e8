package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/binary/index"
	"utrace/internal/dev/fixture"
)

type listedMarker struct {
	Event, Path, Provider, Name string
	Sites                       []struct {
		Address           uint64
		Operands, Skipped string
	}
}

func listMarkers(t *testing.T, args ...string) []listedMarker {
	t.Helper()
	return decodeLines[listedMarker](t, run(t, append([]string{"list", "-j"}, args...)...).mustSucceed(t).Stdout)
}

// readelfMarkers gives the sites in the folders that utrace searches, by path. It
// leaves out what cannot be probed here: object files, debug files and foreigners.
func readelfMarkers(t *testing.T) map[string][]string {
	deep, flat := index.SystemFolders()
	script := `{ find -H $1 -xtype f -print0; find -H $2 -maxdepth 1 -xtype f -print0; } |
		xargs -0 readelf -n /dev/null | awk '/^File: / { path = substr($0, 7) } /in: .note.stapsdt/ { print path }' |
		xargs -d '\n' realpath -m | sort -u`
	note := regexp.MustCompile(`Provider: (.*)\n\s*Name: (.*)\n\s*Location: 0x0*(\w+),.*\n\s*Arguments: (.*)`)
	native := regexp.MustCompile(`Machine: .*`).FindString(fixture.Tool(t, "readelf", "-h", "/bin/sh"))
	runnable := regexp.MustCompile(`(?s)ELF64.*Type: +(EXEC|DYN).*` + native + `.*\.text +PROGBITS`)
	sites := map[string][]string{}
	var inodes []os.FileInfo
	for path := range strings.Lines(fixture.Tool(t, "sh", "-c", script, "sh", strings.Join(deep, " "), strings.Join(flat, " "))) {
		path = strings.TrimSuffix(path, "\n")
		// A member of an archive has no path of its own.
		info, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(inodes, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
			continue
		}
		inodes = append(inodes, info)
		if runnable.MatchString(fixture.Tool(t, "readelf", "-hSW", path)) {
			for _, match := range note.FindAllStringSubmatch(fixture.Tool(t, "readelf", "-n", path), -1) {
				sites[path] = append(sites[path], strings.Join(match[1:], " "))
			}
			slices.Sort(sites[path])
		}
	}
	return sites
}

func TestListFindsTheSitesThatReadelfFinds(t *testing.T) {
	t.Parallel()
	want := readelfMarkers(t)
	if len(want["/usr/lib/postgresql/15/bin/postgres"]) == 0 {
		t.Fatalf("readelf found only %v", slices.Collect(maps.Keys(want)))
	}
	for _, args := range [][]string{{"--no-cache"}, nil, nil} {
		got := map[string][]string{}
		for _, marker := range listMarkers(t, args...) {
			for _, site := range marker.Sites {
				got[marker.Path] = append(got[marker.Path], fmt.Sprintf("%s %s %x %s%s", marker.Provider, marker.Name, site.Address, site.Operands, site.Skipped))
			}
			slices.Sort(got[marker.Path])
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("list %v: %s", args, diff)
		}
	}
}

func TestListedMarkersWorkAsPrinted(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "odd, folder: a=b")
	if err := os.Mkdir(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	program, err := fixture.Program{Sources: []string{"markers/compiled/shop.c"}}.Install(folder)
	if err != nil {
		t.Fatal(err)
	}
	var args []string
	for line := range strings.Lines(run(t, "list", "--scan", folder).mustSucceed(t).Stdout) {
		event, _, _ := strings.Cut(line, "  ")
		args = append(args, "-e", event)
	}
	var hits int64
	report, rest := runJSON(t, "stat", append(args, "--", program)...)
	for _, row := range parseStat(t, report) {
		hits += row.Count
	}
	if want := strings.Count(rest.mustSucceed(t).Stdout, "\n"); hits != int64(want) {
		t.Errorf("%q counted %d hits, want %d", args, hits, want)
	}
}

func TestListFiltersMarkers(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(fixture.Build(t, fixture.Program{Sources: []string{"markers/compiled/shop.c"}}))
	for pattern, want := range map[string]string{
		"*ed": "closed opened", "%paid": "paid", "%sh*:[ps]*": "paid sold", "sdt_shop:sold": "sold",
		"shop": "closed opened paid sold", "sdt_*": "closed opened paid sold",
	} {
		var names []string
		for _, marker := range listMarkers(t, "--scan", folder, pattern) {
			names = append(names, marker.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s lists %q, want %q", pattern, got, want)
		}
	}
	if text := run(t, "list", "--scan", folder, "sold").Stdout; !strings.HasSuffix(text, ":%shop:sold  (s8, u16, s64, f64, s32)\n") {
		t.Errorf("got %q", text)
	}
	if left := run(t, "list", "--scan", folder, "nothing*"); left.Status != 1 {
		t.Errorf("no match gives %+v", left)
	}
	if left := run(t, "list", "--scan", folder+"/missing"); left.Status != 125 || !strings.Contains(left.Stderr, "no such file") {
		t.Errorf("a missing folder gives %+v", left)
	}
}

func TestListMarkersOfAProcess(t *testing.T) {
	t.Parallel()
	program := guardedProgram(t, "gcc")
	target := startCommand(t, exec.Command(program))
	target.waitFor("round 0")
	if markers := listMarkers(t, "-p", target.Pid); len(markers) != 1 || markers[0].Event != program+":%guarded:round" {
		t.Errorf("got %+v", markers)
	}
}
