//go:build transparency

package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

var backEndFlags = flag.String("backend-flags", "", "flags that choose utrace's back end in the transparency tests")

// workload is a real program at work, with one of its files probed.
type workload struct {
	name string
	// install is a shell script that puts private copies in the current folder,
	// which then comes first in the search for programs and libraries.
	install string
	// probed is the file, in that folder, of which every function is probed.
	probed string
	// command is the words of one command, as a shell expands them.
	command string
	// status is the exit status, which shows that the work was done to its end.
	status int
	// witness is a function that the workload is known to call so many times.
	witness string
	calls   int64
}

// outcome is all that a run leaves behind.
type outcome struct {
	Result result
	// Files has the mode and hash of each file in the working folder.
	Files map[string]string
}

func TestTransparency(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			private, folder := t.TempDir(), t.TempDir()
			install := exec.Command("sh", "-ec", w.install)
			install.Dir, install.Env = private, append(os.Environ(), "SOURCES="+fixture.Source("transparency"))
			runCommand(t, install).mustSucceed(t)
			probed, err := filepath.EvalSymlinks(filepath.Join(private, w.probed))
			if err != nil || !strings.HasPrefix(probed, private) {
				t.Fatalf("%s is no private copy: %v", probed, err)
			}

			untraced := w.run(t, private, folder)
			if untraced.Result.Status != w.status {
				t.Fatalf("untraced, it must end with %d: %+v", w.status, untraced.Result)
			}
			for _, mode := range []string{"counted", "timed"} {
				t.Run(mode, func(t *testing.T) {
					report := filepath.Join(t.TempDir(), "report.json")
					tracer := []string{utracePath(t), "stat", "-j", "-o", report, "-e", probed + ":*"}
					if mode == "timed" {
						tracer = append(tracer, "--latency")
					}
					traced := w.run(t, private, folder, slices.Concat(tracer, strings.Fields(*backEndFlags), []string{"--"})...)
					if diff := cmp.Diff(untraced, traced); diff != "" {
						t.Errorf("untraced (-) and traced (+):\n%s", diff)
					}
					w.checkReport(t, report, probed, mode == "timed")
				})
			}
		})
	}
}

var (
	ownMessages = regexp.MustCompile(`(?m)^utrace: .*\n`)
	// Test frameworks say how long they took.
	elapsedSeconds = regexp.MustCompile(`\b\d+\.\d\ds\b`)
)

// run empties the folder and works in it. Every run has the same one, since outputs hold its name.
func (w workload) run(t *testing.T, private, folder string, tracer ...string) outcome {
	t.Helper()
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", append([]string{"-c", `exec "$@" ` + w.command, "sh"}, tracer...)...)
	command.Dir = folder
	command.Env = []string{
		"PATH=" + private + ":/usr/bin:/bin", "LD_LIBRARY_PATH=" + private, "PRIVATE=" + private, "HOME=" + private,
		"SOURCES=" + fixture.Source("transparency"), "LC_ALL=C",
	}
	command.Stdin = strings.NewReader("")
	started := startCommand(t, command)
	// Millions of hits take many times the usual patience on a loaded machine.
	select {
	case <-started.exited:
	case <-time.After(5 * patience):
	}
	left := started.wait()
	for _, message := range ownMessages.FindAllString(left.Stderr, -1) {
		t.Logf("%.300s", message)
	}
	left.Stderr = ownMessages.ReplaceAllString(left.Stderr, "")
	left.Stdout = elapsedSeconds.ReplaceAllString(left.Stdout, "")
	return outcome{left, hashFiles(t, folder)}
}

func hashFiles(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(filepath.Join(folder, path))
		}
		files[path] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(content))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// checkReport makes sure that the program was unharmed with its probes in place.
func (w workload) checkReport(t *testing.T, path, probed string, timed bool) {
	t.Helper()
	report, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows := parseStat(t, string(report))
	var hits, called, witnessed int64
	for _, row := range rows {
		// The name of a C++ function ends in its parameters.
		if strings.HasPrefix(row.Event+"(", probed+":"+w.witness+"(") {
			witnessed += row.Count
		}
		n := row.Count
		if timed {
			n = row.Latency.Calls
		}
		hits, called = hits+n, called+min(n, 1)
	}
	t.Logf("%d hits in %d of %d functions", hits, called, len(rows))
	if called < 10 {
		t.Error("that is too few to show anything")
	}
	if witnessed != w.calls {
		t.Errorf("%s was called %d times, and counted %d times", w.witness, w.calls, witnessed)
	}
}
