package object_test

import (
	"os"
	"testing"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

func TestFileThatShrinks(t *testing.T) {
	path := fixture.Copy(t, "/bin/true")
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Overwritten() {
		t.Error("an untouched file counts as changed")
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if err := object.Reading(func() error { file.Symbols(); return nil }); err == nil || !file.Overwritten() {
		t.Errorf("error %v, overwritten %v", err, file.Overwritten())
	}
}
