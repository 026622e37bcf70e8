package locate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
)

// musl's loader is also its C library, and has a search path of its own.

func isMusl(path string) bool { return strings.HasPrefix(filepath.Base(path), "ld-musl-") }

// muslLoader returns the path of a program's loader if that is musl's, or "".
func muslLoader(program *object.File) string {
	if program == nil || !isMusl(program.Interpreter()) {
		return ""
	}
	return program.Interpreter()
}

// muslProvides reports whether musl's loader answers for a library itself.
func muslProvides(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"libc", "libpthread", "librt", "libm", "libdl", "libutil", "libxnet"}, stem)
}

// namesLoaded is NamesFile for a file that a program loads, where libc may be musl's loader.
func namesLoaded(name, base string) bool {
	return NamesFile(name, base) || isMusl(base) && muslProvides(name)
}

// muslFolders are where that loader looks last.
func muslFolders(loader string) []string {
	name, _, _ := strings.Cut(filepath.Base(loader), ".")
	prefix := filepath.Dir(filepath.Dir(loader))
	listed, err := os.ReadFile(filepath.Join(prefix, "etc", name+".path"))
	if err != nil {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	return strings.FieldsFunc(string(listed), func(r rune) bool { return r == ':' || r == '\n' })
}
