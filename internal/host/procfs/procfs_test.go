package procfs

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

func TestOnlyCodeIsKept(t *testing.T) {
	got := parseMaps(`1000-2000 r--p 00000000 08:01 77                         /bin/a
2000-4000 r-xp 00001000 103:0a 77                        /opt/two  spaces\012x (deleted)
5000-6000 rwxp 00000000 00:00 0 
7000-8000 r-xp 00000000 00:00 0                          [vdso]
`, "x")
	want := []Mapping{
		{Start: 0x2000, End: 0x4000, Offset: 0x1000, Device: unix.Mkdev(0x103, 10), Inode: 77, Path: "/opt/two  spaces\nx",
			Deleted: true, Executable: true},
		{Start: 0x5000, End: 0x6000, Writable: true, Executable: true},
		{Start: 0x7000, End: 0x8000, Path: "[vdso]", Executable: true},
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestOwnCodeAndThreadAreFound(t *testing.T) {
	here := uint64(reflect.ValueOf(Code).Pointer())
	program, _ := os.Executable()
	mappings, _, err := Code(os.Getpid())
	if !slices.ContainsFunc(mappings, func(m Mapping) bool { return m.Start <= here && here < m.End && m.Path == program }) {
		t.Errorf("%#x in %s is not among %+v (%v)", here, program, mappings, err)
	}
	if threads := Threads(os.Getpid()); !slices.Contains(threads, unix.Gettid()) {
		t.Errorf("this thread is not among %v", threads)
	}
}
