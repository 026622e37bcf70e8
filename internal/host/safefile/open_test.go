package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const stranger = 12345

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOpenFollowsOnlyOurLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("real", 0o755))
	for name, target := range map[string]string{
		"ours": "real/file", "our-folder": "real", "theirs": "real/file", "their-folder": "real", "ours-to-theirs": "theirs",
	} {
		must(t, os.Symlink(target, name))
	}
	must(t, os.Lchown("theirs", stranger, stranger))
	must(t, os.Lchown("their-folder", stranger, stranger))

	for _, path := range []string{"theirs", "their-folder/file", "ours-to-theirs", "./real/..//theirs"} {
		if _, err := Open(path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil || !strings.Contains(err.Error(), "another user") {
			t.Errorf("%s: %v, want a refusal", path, err)
		}
	}
	if _, err := os.Stat("real/file"); err == nil {
		t.Fatal("a refused open made the file")
	}
	absolute, _ := filepath.Abs("ours")
	for _, path := range []string{"ours", "our-folder/file", absolute} {
		file, err := Open(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		must(t, err)
		fmt.Fprint(file, "x")
		file.Close()
	}
	if content, _ := os.ReadFile("real/file"); string(content) != "xxx" {
		t.Errorf("the file holds %q, want xxx", content)
	}
}

func TestOpenEndsALoop(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loop")
	must(t, os.Symlink("loop", path))
	if _, err := Open(path, os.O_RDONLY, 0); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v, want ELOOP", err)
	}
}

func TestOpenReachesAPipeThroughProc(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err)
	file, err := Open(fmt.Sprintf("/proc/self/fd/%d", writer.Fd()), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	must(t, err)
	fmt.Fprint(file, "through")
	file.Close()
	writer.Close()
	if content, _ := io.ReadAll(reader); string(content) != "through" {
		t.Errorf("the pipe gave %q", content)
	}
}

func TestPrivateFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("their-home", 0o755))
	must(t, os.Chown("their-home", stranger, stranger))
	must(t, os.Mkdir("open", 0o755))
	must(t, os.Chmod("open", 0o777))
	for _, path := range []string{"their-home", "their-home/.cache/utrace", "open"} {
		if _, err := PrivateFolder(path); err == nil {
			t.Errorf("%s passed as private", path)
		}
	}
	if left, _ := os.ReadDir("their-home"); len(left) > 0 {
		t.Errorf("left %v in another user's folder", left)
	}
	folder, err := PrivateFolder("home/.cache/utrace")
	must(t, err)
	defer folder.Close()
	must(t, folder.WriteFile("file", nil, 0o600))
	_, err = os.Stat("home/.cache/utrace/file")
	must(t, err)
}
