package addrspace

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/dev/fixture"
	"utrace/internal/host/procfs"
)

func TestLaterMappingsCoverEarlierOnes(t *testing.T) {
	const size = 32
	type place struct{ inode, offset uint64 }
	rapid.Check(t, func(t *rapid.T) {
		var want [size]place
		space := &Space{}
		for inode := range uint64(rapid.IntRange(1, 12).Draw(t, "mappings")) {
			start := rapid.Uint64Range(0, size-1).Draw(t, "start")
			end := rapid.Uint64Range(start+1, size).Draw(t, "end")
			space = space.with(Mapping{Mapping: procfs.Mapping{Start: start, End: end, Offset: 100, Inode: inode + 1}})
			for address := start; address < end; address++ {
				want[address] = place{inode + 1, 100 + address - start}
			}
		}
		for address := range uint64(size) {
			var got place
			if m := space.Find(address); m != nil {
				got = place{m.Inode, m.Offset + address - m.Start}
			}
			if got != want[address] {
				t.Fatalf("address %d maps %v, want %v", address, got, want[address])
			}
		}
	})
}

// The fixture says where its code was at which time. All of it is asked about
// only after every process has gone.
func TestHistoryOutlivesItsProcesses(t *testing.T) {
	program := fixture.Build(t, fixture.Program{Sources: []string{"stacks/mappings/mappings.c"}})
	plugin := fixture.Build(t, fixture.Program{Sources: []string{"stacks/mappings/plugin.c"}, Flags: []string{"-shared", "-fPIC"}})
	twin := fixture.Copy(t, plugin)
	command := exec.Command(program, plugin, twin)
	release, _ := command.StdinPipe()
	pipe, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewScanner(pipe)
	output.Scan()
	history, err := Watch(Scope{Running: func() []int { return []int{command.Process.Pid} }}, runtime.NumCPU())
	release.Close()
	var lines []string
	for output.Scan() {
		lines = append(lines, output.Text())
	}
	if waitErr := command.Wait(); err != nil || waitErr != nil || len(lines) != 6 {
		t.Fatal(err, waitErr, lines)
	}
	defer history.Close()

	for _, line := range lines {
		var pid uint32
		var time, address uint64
		var path string
		if _, err := fmt.Sscanf(line, "%d %d %x %s", &pid, &time, &address, &path); err != nil {
			t.Fatal(err)
		}
		mapping := history.At(pid, time).Find(address)
		if mapping == nil {
			t.Fatalf("%s: nothing is mapped", line)
		}
		if image := history.Open(pid, mapping); image.Path != path || image.File() == nil {
			t.Errorf("%s: found %+v", line, image)
		}
	}
	history.Idle()
	history.Idle()
	delete(history.processes, uint32(command.Process.Pid))
	if len(history.processes) != 0 {
		t.Errorf("%d children are kept after their end", len(history.processes))
	}
}

func TestOnlyTheMappedFileIsRead(t *testing.T) {
	path := fixture.Build(t, fixture.Program{Sources: []string{"stacks/mappings/plugin.c"}, Flags: []string{"-shared", "-fPIC"}})
	var found images
	defer found.close()
	image := found.open(path, path, 0)
	other := Mapping{Mapping: procfs.Mapping{Path: path, Inode: image.stamp.inode + 1}}
	if found.find(0, &other).File() != nil {
		t.Error("a file was taken for another of the same name")
	}
	if found.open(filepath.Dir(path), path, 0) != nil {
		t.Error("a folder was taken for a file")
	}
	if err := os.Truncate(path, 0); err != nil || image.File() != nil {
		t.Errorf("a truncated file is still read (%v)", err)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte("\x07\x00\x00\x00\x00\x00\x18\x00\x01\x00\x00\x00\x02\x00\x00\x00\x09\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, records []byte) {
		if changes := appendRecords(nil, records); len(changes) > len(records)/16 {
			t.Errorf("%d changes in %d bytes", len(changes), len(records))
		}
	})
}
