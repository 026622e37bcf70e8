package follow

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
	"utrace/internal/resolve/locate"
)

// debuggerMark is the field of /proc/self/status that gives a tracer away. A
// program that holds the word is taken to look for one.
const debuggerMark = "TracerPid"

// holdsDebuggerMark leaves out a large file, unless it is named like a test: the
// search takes about a millisecond for each megabyte of constants.
func holdsDebuggerMark(file *object.File) bool {
	const mostConstants = 4 << 20
	constants := file.Stored(file.ELF.Section(".rodata"))
	if len(constants) > mostConstants {
		if path, _ := filepath.EvalSymlinks(file.Path); !isForTests(path) {
			return false
		}
	}
	return bytes.Contains(constants, []byte(debuggerMark))
}

func isForTests(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return strings.Contains(name, "test") || strings.Contains(name, "catch")
}

// librarySeeksDebugger looks where a test framework would be: in the libraries
// that are not the system's, and in those that are named like one.
func librarySeeksDebugger(program *object.File, needs []string) bool {
	ownPath := len(program.DynamicStrings(elf.DT_RUNPATH))+len(program.DynamicStrings(elf.DT_RPATH)) > 0 ||
		os.Getenv("LD_LIBRARY_PATH") != ""
	isUnusual := func(name string) bool { return isForTests(name) || strings.Contains(name, "/") }
	if !ownPath && !slices.ContainsFunc(needs, isUnusual) {
		return false
	}
	locator, err := locate.New(locate.Scope{})
	if err != nil {
		return false
	}
	defer locator.Close()
	return slices.ContainsFunc(locator.Libraries(program), func(library *object.File) bool {
		isSystems := slices.Contains(locate.SystemFolders(), filepath.Dir(library.Path))
		return (!isSystems || isForTests(library.Path)) && holdsDebuggerMark(library)
	})
}

// scriptSeeksDebugger looks at a process's command line, and at the script that
// it gives to an interpreter.
func scriptSeeksDebugger(pid int, arguments []string) bool {
	const largestScript = 1 << 20
	if slices.ContainsFunc(arguments, func(word string) bool { return strings.Contains(word, debuggerMark) }) {
		return true
	}
	interpreters := []string{"sh", "bash", "dash", "zsh", "ksh", "python", "perl", "ruby", "node", "php", "lua"}
	i := slices.IndexFunc(arguments[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	if i < 0 || !slices.Contains(interpreters, strings.TrimRight(filepath.Base(arguments[0]), "0123456789.")) {
		return false
	}
	script := procfs.File(pid, "cwd/"+arguments[1+i])
	if filepath.IsAbs(arguments[1+i]) {
		script = procfs.File(pid, "root"+arguments[1+i])
	}
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
		return false
	}
	text, _ := os.ReadFile(script)
	return bytes.Contains(text, []byte(debuggerMark))
}
