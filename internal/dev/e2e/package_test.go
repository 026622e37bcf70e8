package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// TestPackage installs the .deb into an empty root outside the tree, and uses
// only what it installed.
func TestPackage(t *testing.T) {
	t.Parallel()
	packages, root := t.TempDir(), t.TempDir()
	fixture.Tool(t, filepath.Join(fixture.Root(), ".ci", "dist"), packages, fixture.Arch())
	built := func(pattern string) string {
		paths, _ := filepath.Glob(filepath.Join(packages, pattern))
		if len(paths) != 1 {
			t.Fatalf("%s matches %v", pattern, paths)
		}
		return paths[0]
	}
	if err := os.MkdirAll(root+"/var/lib/dpkg", 0o755); err != nil {
		t.Fatal(err)
	}
	fixture.Tool(t, "dpkg", "--root="+root, "--log=/dev/null", "--install", built("*.deb"))
	usr := root + "/usr"

	t.Run("headline", func(t *testing.T) {
		command := exec.Command(usr+"/bin/utrace", "stat", "-e", "zsh:z*", "--", "zsh", "-c", "true")
		command.Dir, command.Env = root, []string{"PATH=" + filepath.Dir(fixture.Copy(t, "zsh"))}
		if report := runCommand(t, command).mustSucceed(t).Stderr; !strings.Contains(report, "zsh:zalloc") {
			t.Errorf("the report is:\n%s", report)
		}
	})
	t.Run("tarball holds the same static binary", func(t *testing.T) {
		unpacked := t.TempDir()
		fixture.Tool(t, "tar", "-C", unpacked, "--strip-components=1", "-xf", built("*.tar.gz"))
		fixture.Tool(t, "diff", "-r", unpacked, usr)
		file, err := elf.Open(unpacked + "/bin/utrace")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if file.Section(".interp") != nil || file.Section(".dynamic") != nil {
			t.Error("the binary is not static")
		}
	})
	t.Run("manual page", func(t *testing.T) {
		page := runCommand(t, exec.Command("man", "--warnings", "-M", usr+"/share/man", "utrace")).mustSucceed(t)
		if page.Stderr != "" || !strings.Contains(page.Stdout, "--latency") || !strings.Contains(page.Stdout, "'zsh:z*'") {
			t.Errorf("%s%s", page.Stderr, page.Stdout)
		}
	})
	// Each shell gets the completions from where the package put them.
	for name, start := range map[string][]string{
		"bash": {"bash --norc", "source " + usr + "/share/bash-completion/completions/utrace"},
		"zsh":  {"zsh -f", "fpath=(" + usr + "/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D"},
		"fish": {"fish --no-config", "set fish_autosuggestion_enabled 0; set -p fish_complete_path " + usr + "/share/fish/vendor_completions.d"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkCompletion(t, usr+"/bin", start[0], start[1])
		})
	}
}

// checkCompletion presses Tab in a real shell, and has that shell print the
// words of the completed line, so that their quoting is checked too.
func checkCompletion(t *testing.T, bin, shell, setUp string) {
	home := filepath.Dir(fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"markers/completion/till.cc"}}))
	tmux := func(args ...string) string {
		return fixture.Tool(t, "tmux", append([]string{"-f", "/dev/null", "-S", home + "/tmux"}, args...)...)
	}
	tmux("new-session", "-d", "-x", "250", "-y", "100", "-c", home, "exec env -i TERM=screen HOME=$PWD PATH="+bin+":/usr/bin:/bin "+shell)
	pid := strings.TrimSpace(tmux("display-message", "-p", "#{pane_pid}"))
	defer func() {
		tmux("kill-server")
		// A shell writes its history as it goes, into the folder that is to be removed.
		eventually(t, "the shell to exit", func() bool {
			_, err := os.Readlink("/proc/" + pid + "/exe")
			return err != nil
		})
	}()
	waitFor := func(text string) (screen string) {
		eventually(t, text+" on the screen", func() bool {
			screen = tmux("capture-pane", "-p")
			return strings.Contains(screen, text)
		})
		return screen
	}
	tmux("send-keys", setUp+"; printf 'set%s\\n' up", "Enter")
	waitFor("setup")
	for i, c := range []struct{ typed, want string }{
		{"comple", "completion"},
		{"stat --laten", "--latency"},
		{"stat --attach mu", "multi"},
		{"stat --by pid,sta", "pid,stack"},
		{"stat --returns=ker", "--returns=kernel"},
		{"stat -e zsh:zshcall", "zsh:zshcalloc"},
		{"trace -fe libc:qsort_", "libc:qsort_r"},
		{"stat -e zsh:main,n=zsh:zshcall", "zsh:main,n=zsh:zshcalloc"},
		{"list ./til", "./till:"},
		{"list ./till:%emp", "./till:%emptied"},
		{"stat -e ./till:%sh", "./till:%shop:emptied"},
		{"stat -e ./till:shop::Ti", "./till:shop::Till::add(int, char const*)"},
		{"stat -e './till:shop::Ti", "./till:shop::Till::add(int, char const*)"},
		{"list sdt_postgresql:query__sta", "sdt_postgresql:query__start"},
		{"stat -o til", "till"},
		{"stat -e x -- sha256s", "sha256sum"},
	} {
		// Control-A and Control-E turn the line into one that prints its words.
		tmux("send-keys", "C-l", "utrace "+c.typed, "Tab", "C-a", "printf '<%s>' ", "C-e", fmt.Sprintf("; printf '%%s.\\n' end%d", i), "Enter")
		if screen := waitFor(fmt.Sprintf("end%d.", i)); !strings.Contains(screen, fmt.Sprintf("<%s>end%d.", c.want, i)) {
			t.Errorf("%q should complete to %q:\n%s", c.typed, c.want, strings.TrimSpace(screen))
		}
	}
}
