package index

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/sdt"
	"utrace/internal/dev/fixture"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// library is a folder with one program that has markers, and an empty cache.
type library struct {
	t                      *testing.T
	folder, program, index string
}

func newLibrary(t *testing.T) library {
	old := settleTime
	settleTime = 0
	t.Cleanup(func() { settleTime = old })
	program := fixture.Build(t, fixture.Program{Sources: []string{"markers/compiled/shop.c"}})
	caches := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", caches)
	return library{t, filepath.Dir(program), program, filepath.Join(caches, "utrace", "markers-scanned")}
}

func (l library) want(paths ...string) {
	l.t.Helper()
	files, err := Scan(Options{Folders: []string{l.folder}})
	must(l.t, err)
	var got []string
	for _, file := range files {
		got = append(got, file.Path)
	}
	if diff := cmp.Diff(paths, got); diff != "" {
		l.t.Fatal(diff)
	}
	uncached, err := Scan(Options{Folders: []string{l.folder}, NoCache: true})
	must(l.t, err)
	if diff := cmp.Diff(uncached, files); diff != "" {
		l.t.Fatal(diff)
	}
}

func (l library) read(path string) []byte {
	content, err := os.ReadFile(path)
	must(l.t, err)
	return content
}

// lie rewrites the index to say that the program has no markers.
func (l library) lie() {
	l.want(l.program)
	var forged contents
	for id := range decode(l.read(l.index)).marked {
		forged.plain = append(forged.plain, id)
	}
	must(l.t, os.WriteFile(l.index, forged.encode(), 0o600))
}

func TestEachInodeComesOnceAndBadFilesArePassedOver(t *testing.T) {
	l := newLibrary(t)
	t.Chdir(l.folder)
	content := l.read(l.program)
	must(t, os.MkdirAll("z/deep", 0o755))
	must(t, os.Link("shop", "z/hard"))
	must(t, os.Symlink("shop", "a-link"))
	must(t, os.Symlink("..", "z/loop"))
	must(t, os.Symlink("nowhere", "dangling"))
	must(t, os.WriteFile("z/deep/copy", content, 0o644))
	must(t, os.WriteFile("truncated", content[:len(content)/2], 0o644))
	must(t, os.WriteFile("noise", append(content[:64:64], bytes.Repeat([]byte{0xff}, len(content))...), 0o644))
	fixture.Tool(t, "mkfifo", "fifo")
	fixture.Tool(t, "objcopy", "--only-keep-debug", "shop", "shop.debug")
	for range 2 {
		l.want(l.program, filepath.Join(l.folder, "z/deep/copy"))
	}
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	l := newLibrary(t)
	content := l.read(l.program)
	rewrite := func(content []byte) {
		time.Sleep(20 * time.Millisecond) // for the file system's clock to move
		must(t, os.WriteFile(l.program, content, 0o755))
		must(t, os.Chtimes(l.program, time.Unix(1, 0), time.Unix(1, 0)))
	}
	rewrite(make([]byte, len(content)))
	l.want()
	rewrite(content)
	l.want(l.program)
	rewrite(bytes.ReplaceAll(content, []byte("paid\x00"), []byte("owed\x00")))
	l.want(l.program)
}

func TestAYoungFileIsNotIndexed(t *testing.T) {
	l := newLibrary(t)
	settleTime = time.Hour
	l.want(l.program)
	if _, err := os.Stat(l.index); err == nil {
		t.Error("the index holds a file that may still change unseen")
	}
}

func TestADamagedIndexChangesNoAnswer(t *testing.T) {
	l := newLibrary(t)
	l.want(l.program)
	whole := l.read(l.index)
	for i := 0; i < len(whole); i += 7 {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{whole[:i], flipped} {
			must(t, os.WriteFile(l.index, damaged, 0o600))
			l.want(l.program)
		}
	}
	must(t, os.Remove(l.index))
	must(t, os.MkdirAll(filepath.Join(l.index, "in the way"), 0o700))
	l.want(l.program)
	t.Setenv("XDG_CACHE_HOME", "/proc/nowhere")
	l.want(l.program)
}

func TestAnIndexThatOthersCanWriteIsNotTrusted(t *testing.T) {
	// That a private index is believed shows that the lie is a good one.
	l := newLibrary(t)
	l.lie()
	if files, _ := Scan(Options{Folders: []string{l.folder}}); len(files) > 0 {
		t.Fatal("the index was not used")
	}
	const stranger = 12345
	for name, expose := range map[string]func(index string) error{
		"their file":   func(index string) error { return os.Chown(index, stranger, stranger) },
		"open file":    func(index string) error { return os.Chmod(index, 0o666) },
		"their folder": func(index string) error { return os.Chown(filepath.Dir(index), stranger, stranger) },
		"open folder":  func(index string) error { return os.Chmod(filepath.Dir(index), 0o770) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLibrary(t)
			l.lie()
			must(t, expose(l.index))
			l.want(l.program)
		})
	}
}

func TestAPlantedLinkIsNotFollowed(t *testing.T) {
	l := newLibrary(t)
	victim := t.TempDir()
	must(t, os.Symlink(victim, filepath.Dir(l.index)))
	must(t, os.Lchown(filepath.Dir(l.index), 12345, 12345))
	l.want(l.program)
	if written, _ := os.ReadDir(victim); len(written) > 0 {
		t.Errorf("wrote %v through the link", written)
	}
}

func TestContentsSurviveEncoding(t *testing.T) {
	text := rapid.StringMatching(`[^\x00]*`)
	site := rapid.Custom(func(t *rapid.T) sdt.Site {
		number := func() uint64 { return rapid.Uint64().Draw(t, "number") }
		return sdt.Site{
			Address: number(), Offset: number(), Semaphore: number(),
			Operands: text.Draw(t, "operands"), Problem: text.Draw(t, "problem"), Caveat: text.Draw(t, "caveat"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := contents{rapid.SliceOf(rapid.Make[identity]()).Draw(t, "plain"), map[identity]*entry{}}
		for _, id := range rapid.SliceOfN(rapid.Make[identity](), 0, 3).Draw(t, "marked") {
			marker := sdt.Marker{Provider: text.Draw(t, "provider"), Name: text.Draw(t, "name"), Sites: rapid.SliceOfN(site, 1, 3).Draw(t, "sites")}
			want.marked[id] = &entry{id, text.Draw(t, "build-id"), []sdt.Marker{marker}}
		}
		if diff := cmp.Diff(want, decode(want.encode()), cmp.AllowUnexported(contents{}, entry{})); diff != "" {
			t.Fatal(diff)
		}
	})
}

// The checksum would stop nearly every input, so this starts behind it.
func FuzzDecode(f *testing.F) {
	seed := contents{[]identity{1}, map[identity]*entry{2: {2, "ab", []sdt.Marker{{Name: "n", Sites: []sdt.Site{{Address: 1}}}}}}}
	f.Add(seed.encode()[len(format)+4:])
	f.Fuzz(func(t *testing.T, body []byte) {
		in := cursor.At(body, 0)
		if again := decodeBody(&in).encode(); len(again) > len(format)+4+max(len(body), 8) {
			t.Errorf("%d bytes decoded to %d", len(body), len(again))
		}
	})
}
