package sdt_test

import (
	"strings"
	"testing"

	"utrace/internal/binary/index"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
)

// Whatever cannot be read must be so for a reason of the file's, not the parser's.
func TestEveryOperandOnThisMachineParses(t *testing.T) {
	files, err := index.Scan(index.Options{NoCache: true})
	if err != nil {
		t.Fatal(err)
	}
	read, unavailable := 0, 0
	for _, found := range files {
		file, err := object.Open(found.Path)
		if err != nil {
			t.Fatal(err)
		}
		compiler := sdt.NewCompiler(file, file.Symbols)
		for _, marker := range found.Markers {
			for _, site := range marker.Sites {
				for _, value := range compiler.Arguments(site) {
					switch reason := value.Unavailable.Text; {
					case reason == "":
						read++
					case strings.Contains(reason, "stripped"), strings.Contains(reason, "vector"),
						strings.Contains(reason, "ambiguous"), strings.Contains(reason, "local label"):
						unavailable++
					default:
						t.Errorf("%s, %s: %s", found.Path, marker.Name, reason)
					}
				}
			}
		}
		file.Close()
	}
	t.Logf("%d files: %d arguments can be read, %d cannot", len(files), read, unavailable)
	if read == 0 {
		t.Error("found no arguments")
	}
}
