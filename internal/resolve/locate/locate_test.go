package locate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/dev/fixture"
)

func open(t *testing.T, scope Scope, target string) []string {
	t.Helper()
	locator, err := New(scope)
	if err != nil {
		t.Fatal(err)
	}
	defer locator.Close()
	files, err := locator.Open(target)
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, file := range files {
		paths = append(paths, realPath(file.Path))
	}
	return paths
}

// loaded asks the loader where it finds each of a program's libraries.
func loaded(t *testing.T, program string) map[string]string {
	paths := map[string]string{}
	for line := range strings.Lines(fixture.Tool(t, "ldd", program)) {
		if fields := strings.Fields(line); len(fields) == 4 {
			paths[fields[0]] = realPath(fields[2])
		}
	}
	return paths
}

func buildUser(t *testing.T, flags ...string) string {
	library := fixture.Program{
		Sources: []string{"names/library.c"}, Name: "libnames.so.1",
		Flags: []string{"-O2", "-shared", "-fPIC", "-Wl,--version-script=" + fixture.Source("names/library.map")},
	}
	return fixture.Build(t, fixture.Program{Sources: []string{"names/user.c"}, Flags: flags, Libraries: []fixture.Program{library}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLibrariesAreTheLoaders(t *testing.T) {
	for _, program := range []string{"/usr/bin/zsh", "/usr/bin/gdb"} {
		libraries := loaded(t, program)
		if len(libraries) < 3 {
			t.Fatalf("ldd gives %v", libraries)
		}
		for name, want := range libraries {
			if got := open(t, Scope{Command: program}, name); !slices.Contains(got, want) {
				t.Errorf("%s of %s: got %v, want %s", name, program, got, want)
			}
		}
	}
}

func TestSearchOrderIsTheLoaders(t *testing.T) {
	for _, tags := range []string{"-Wl,--enable-new-dtags", "-Wl,--disable-new-dtags"} {
		program := buildUser(t, tags)
		other := filepath.Dir(fixture.Copy(t, filepath.Join(filepath.Dir(program), "libnames.so.1")))
		link := filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(program, link))
		for _, libraryPath := range []string{"", other} {
			t.Setenv("LD_LIBRARY_PATH", libraryPath)
			want := []string{loaded(t, program)["libnames.so.1"]}
			for _, name := range []string{"libnames", "libnames.so", "libnames.so.1"} {
				if got := open(t, Scope{Command: link}, name); !slices.Equal(got, want) {
					t.Errorf("%s, LD_LIBRARY_PATH=%s, %s: got %v, want %v", tags, libraryPath, name, got, want)
				}
			}
		}
	}
}

func TestBuildsForNewerProcessorsCountToo(t *testing.T) {
	program := buildUser(t)
	library := filepath.Join(filepath.Dir(program), "libnames.so.1")
	folder := filepath.Join(filepath.Dir(program), "glibc-hwcaps", "x86-64-v2")
	must(t, os.MkdirAll(folder, 0o755))
	variant, err := fixture.CopyInto(folder, library)
	must(t, err)
	if got, want := open(t, Scope{Command: program}, "libnames"), []string{library, variant}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestShortNames(t *testing.T) {
	private, libc := fixture.Copy(t, "zsh"), loaded(t, "/usr/bin/zsh")["libc.so.6"]
	script := filepath.Join(t.TempDir(), "job")
	must(t, os.WriteFile(script, []byte("#!"+private+" -f\n"), 0o755))
	for _, c := range []struct{ command, target, want string }{
		{"", "zsh", "/usr/bin/zsh"},
		{private, "zsh", private},
		{script, "zsh", private},
		{script, "libc", libc},
		{"", "libc", libc},
		{"", "libc.so", libc},
	} {
		if got := open(t, Scope{Command: c.command}, c.target); !slices.Equal(got, []string{realPath(c.want)}) {
			t.Errorf("%s for the command %q: got %v, want %s", c.target, c.command, got, c.want)
		}
	}
}

func TestWrapperScriptPointsToItsNamesake(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "zsh"), []byte("#! /bin/sh\r\n"), 0o755))
	t.Setenv("PATH", folder+":/usr/bin")
	locator, err := New(Scope{})
	must(t, err)
	defer locator.Close()
	if _, err := locator.Open("zsh"); err == nil || !strings.Contains(err.Error(), "/bin/sh,") || !strings.Contains(err.Error(), "/usr/bin/zsh") {
		t.Errorf("got %v", err)
	}
}

func TestOneFileForEachInode(t *testing.T) {
	path := fixture.Copy(t, "true")
	must(t, os.Link(path, path+"-too"))
	locator, err := New(Scope{})
	must(t, err)
	defer locator.Close()
	first, err := locator.Open(path)
	must(t, err)
	second, err := locator.Open(path + "-too")
	must(t, err)
	if first[0] != second[0] {
		t.Error("two links to one inode gave two files")
	}
}

func TestDamagedLoaderCache(t *testing.T) {
	cache, err := os.ReadFile("/etc/ld.so.cache")
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(cache[:rapid.IntRange(64, len(cache)).Draw(t, "size")])
		damaged[rapid.IntRange(20, 63).Draw(t, "offset")] = rapid.Byte().Draw(t, "byte")
		checkLoaderCache(t, damaged)
	})
}

func checkLoaderCache(t interface{ Fatalf(string, ...any) }, data []byte) {
	if paths := parseLoaderCache(data).paths(func(string) bool { return true }); len(paths) > len(data)/24+1 {
		t.Fatalf("%d paths in %d bytes", len(paths), len(data))
	}
}

func FuzzLoaderCache(f *testing.F) {
	f.Add([]byte(cacheMagic + "\x01" + strings.Repeat("\x00", 27) + "\x03\x03" + strings.Repeat("\x00", 22)))
	f.Fuzz(func(t *testing.T, data []byte) { checkLoaderCache(t, data) })
}
