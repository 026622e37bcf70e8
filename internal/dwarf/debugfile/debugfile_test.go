package debugfile

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

func deflated(data []byte) []byte {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func TestSectionInflatesOnlyWhatIsAskedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 200, 400).Draw(t, "pattern"), rapid.IntRange(1, 900).Draw(t, "repeats"))
		size := rapid.IntRange(0, len(data)+1).Draw(t, "size")
		prefix, err := compressed("test", elf.COMPRESS_ZLIB, uint64(len(data)), deflated(data)).Prefix(uint64(size))
		if err != nil || !bytes.HasPrefix(data, prefix) || len(prefix) < min(size, len(data)) || len(prefix) > size+inflateStep {
			t.Fatalf("%d bytes for %d of %d: %v", len(prefix), size, len(data), err)
		}
	})
}

func FuzzSection(f *testing.F) {
	f.Add(deflated([]byte("some text")), uint64(9), false)
	f.Add(deflated([]byte("some text")), uint64(1<<40), false)
	f.Add([]byte("\x28\xb5\x2f\xfd\x00\x58\x09\x00\x00a"), uint64(1), true)
	f.Fuzz(func(t *testing.T, packed []byte, size uint64, isZstd bool) {
		format := map[bool]elf.CompressionType{false: elf.COMPRESS_ZLIB, true: elf.COMPRESS_ZSTD}[isZstd]
		if data, err := compressed("test", format, size, packed).All(); err == nil && (uint64(len(data)) != size || len(data) > maxRatio*len(packed)) {
			t.Fatalf("%d bytes from %d, announced as %d", len(data), len(packed), size)
		}
	})
}

// strippedProgram returns a program, and the debug file that was taken out of it.
func strippedProgram(t *testing.T) (program *object.File, debug string) {
	t.Helper()
	path := fixture.Build(t, fixture.Program{Sources: []string{"dwarf/passes.c"}, Flags: []string{"-g"}})
	debug = filepath.Join(t.TempDir(), "elsewhere")
	fixture.Tool(t, "eu-strip", "-f", debug, path)
	program, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(program.Close)
	return program, debug
}

func TestLinksResolveInsideAnotherRoot(t *testing.T) {
	program, debug := strippedProgram(t)
	root, id := filepath.Dir(debug), program.BuildID()
	folder := filepath.Join(root, systemDir, ".build-id", id[:2])
	fixture.Tool(t, "mkdir", "-p", folder)
	fixture.Tool(t, "ln", "-s", "/elsewhere", filepath.Join(folder, id[2:]+".debug"))
	finder := &Finder{Roots: []string{root}}
	defer finder.Close()
	if _, err := finder.Local(program); err != nil || len(finder.Symbols(program)) == 0 {
		t.Errorf("no debug file, or no symbols in it: %v", err)
	}
}

func TestDownloadDrawsAndErasesABar(t *testing.T) {
	program, debug := strippedProgram(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, debug) }))
	defer server.Close()
	t.Setenv("DEBUGINFOD_URLS", server.URL)
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	var terminal strings.Builder
	finder := &Finder{Progress: &terminal}
	defer finder.Close()
	if _, err := finder.Find(program); err != nil {
		t.Fatal(err)
	}
	if text := terminal.String(); !strings.Contains(text, "["+strings.Repeat("#", 30)+"]") || !strings.HasSuffix(text, "\r\x1b[K") {
		t.Errorf("drew %q", text)
	}
}
