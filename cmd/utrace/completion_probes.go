package main

import (
	"os"
	"path/filepath"
	"strings"

	"utrace/internal/binary/index"
	"utrace/internal/binary/sdt"
	"utrace/internal/resolve"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

// probeWords completes the target, the point or a value of the last probe in a list.
func probeWords(typed string, scope locate.Scope) []string {
	earlier := typed[:lastProbeStart(typed)]
	probe := typed[len(earlier):]
	if isPastPoint(probe) {
		return valueWords(typed)
	}
	if end := strings.IndexAny(probe, "=:/"); end >= 0 && probe[end] == '=' {
		earlier, probe = earlier+probe[:end+1], probe[end+1:]
	}
	target, point, hasPoint := strings.Cut(probe, ":")
	switch {
	case strings.HasPrefix(probe, "sdt_"):
		return prefixed(earlier, systemMarkerWords())
	case !hasPoint && strings.Contains(target, "/"):
		return prefixed(earlier, pathTargets(target))
	case !hasPoint:
		// Without a target, a function is one of the traced program.
		functions, _ := resolve.FunctionNames("", resolve.Options{Scope: scope})
		return prefixed(earlier, append(shortTargets(target, scope), functions...))
	}
	earlier += target + ":"
	if start, _, isSpan := strings.Cut(point, ".."); isSpan {
		earlier, point = earlier+start+"..", point[len(start)+2:]
	}
	return prefixed(earlier, pointWords(target, point, scope))
}

// lastProbeStart passes over the commas in a C++ or Rust signature.
func lastProbeStart(list string) (start int) {
	depth := 0
	for i, c := range list {
		switch {
		case strings.ContainsRune("(<[", c):
			depth++
		case strings.ContainsRune(")>]", c):
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			start = i + 1
		}
	}
	return start
}

// pointWords offers nothing for a target that cannot be opened: running the
// command says why.
func pointWords(target, typed string, scope locate.Scope) (words []string) {
	if !strings.HasPrefix(typed, "%") {
		words, _ = resolve.FunctionNames(target, resolve.Options{Scope: scope})
	}
	locator, err := locate.New(scope)
	if err != nil {
		return nil
	}
	defer locator.Close()
	files, _ := locator.Open(target)
	for _, file := range files {
		for _, marker := range sdt.Markers(file) {
			point := resolve.MarkerPoint(marker)
			if !strings.HasPrefix(point.String(), typed) {
				point.Provider = spec.Pattern{}
			}
			words = append(words, point.String())
		}
	}
	return words
}

func systemMarkerWords() (words []string) {
	files, _ := index.Scan(index.Options{})
	for _, file := range files {
		for _, marker := range file.Markers {
			words = append(words, "sdt_"+strings.TrimPrefix(resolve.MarkerPoint(marker).String(), "%"))
		}
	}
	return words
}

func pathTargets(typed string) (words []string) {
	folder, prefix := filepath.Split(typed)
	for _, name := range namesIn(folder, prefix) {
		info, err := os.Stat(folder + name)
		switch {
		case err != nil:
		case info.IsDir():
			words = append(words, folder+name+"/")
		case info.Mode()&0o111 != 0 || strings.Contains(name, ".so"):
			words = append(words, folder+name+":")
		}
	}
	return words
}

// shortTargets offers the traced processes' files, or else what is installed.
func shortTargets(typed string, scope locate.Scope) (words []string) {
	add := func(name string) {
		stem, _, _ := strings.Cut(name, ".so")
		words = append(words, stem+":")
	}
	if locator, err := locate.New(scope); err == nil {
		defer locator.Close()
		for _, file := range locator.InUse() {
			add(filepath.Base(file.Path))
		}
	}
	if len(words) > 0 {
		return words
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range namesIn(folder, typed) {
			words = append(words, name+":")
		}
	}
	for _, folder := range locate.SystemFolders() {
		for _, name := range namesIn(folder, typed) {
			if strings.Contains(name, ".so") {
				add(name)
			}
		}
	}
	return words
}

func namesIn(folder, prefix string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}
