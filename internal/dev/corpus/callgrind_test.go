package corpus

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Nothing here uses utrace's own reading of files or of names.

// callgrind returns how often the command called or jumped to each address of file
// from another function, and what it printed.
func (c command) callgrind(t testing.TB, file string) (calls map[uint64]int64, output string) {
	t.Helper()
	profile := filepath.Join(t.TempDir(), "callgrind.out")
	output = c.run(t, "valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file="+profile,
		"--dump-instr=yes", "--dump-line=no", "--compress-strings=no", "--compress-pos=no", "--demangle=no",
		"--separate-recs=1", "--show-below-main=yes", "--run-libc-freeres=no", "--run-cxx-freeres=no")
	text, err := os.ReadFile(profile)
	if err != nil {
		t.Fatal(err)
	}
	calls = map[uint64]int64{}
	var caller, callee string
	for line := range strings.Lines(string(text)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "ob":
			caller, callee = value, value
		case "cob":
			callee = value
		case "calls":
			var count int64
			var address uint64
			if _, err := fmt.Sscanf(value, "%d %v", &count, &address); err != nil {
				t.Fatalf("%v in callgrind's line %q", err, line)
			}
			if callee == file {
				calls[address] += count
			}
			callee = caller
		}
	}
	return calls, output
}

// symbolName parts a symbol into its function, the suffixes of gcc and LLVM, and its version.
var symbolName = regexp.MustCompile(`^(.+?)((?:\.(?:\d+|isra|constprop|specialized|lto_priv|localalias|llvm|part|cold))*)(@.*)?$`)

// function is the symbols that go by one name.
type function struct {
	// entries are those of the function and its clones, rests those of its .part pieces.
	entries, rests map[uint64]bool
	// isIFunc means that the symbol stands for a resolver, so that callgrind has no count for it.
	isIFunc bool
}

func functionsOf(t testing.TB, path string) map[string]*function {
	t.Helper()
	functions := map[string]*function{}
	for _, symbol := range symbolsOf(t, path) {
		kind := elf.ST_TYPE(symbol.Info)
		parts := symbolName.FindStringSubmatch(symbol.Name)
		// valgrind ignores symbols without a size, such as the C runtime's _init.
		isFunction := (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && symbol.Section != elf.SHN_UNDEF && symbol.Size > 0
		if !isFunction || strings.Contains(parts[2], ".cold") {
			continue
		}
		f := functions[parts[1]]
		if f == nil {
			f = &function{entries: map[uint64]bool{}, rests: map[uint64]bool{}}
			functions[parts[1]] = f
		}
		f.isIFunc = f.isIFunc || kind == elf.STT_GNU_IFUNC
		if strings.Contains(parts[2], ".part") {
			f.rests[symbol.Value] = true
		} else {
			f.entries[symbol.Value] = true
		}
	}
	return functions
}

// symbolsOf includes those of the debug file that Debian installs by build-id.
func symbolsOf(t testing.TB, path string) []elf.Symbol {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	static, _ := file.Symbols()
	dynamic, _ := file.DynamicSymbols()
	if section := file.Section(".note.gnu.build-id"); section != nil && static == nil {
		const header = 16
		note, _ := section.Data()
		id := hex.EncodeToString(note[header:])
		debugFile := filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug")
		if _, err := os.Stat(debugFile); err == nil {
			static = symbolsOf(t, debugFile)
		}
	}
	return append(static, dynamic...)
}
