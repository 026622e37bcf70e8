package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

// These look into a running utrace, so that a test can wait for a state that no
// output shows, and need not sleep.

// mapsOf lists the BPF maps that a process has open.
func mapsOf(t *testing.T, pid string) (ids []ebpf.MapID) {
	t.Helper()
	files, _ := filepath.Glob("/proc/" + pid + "/fdinfo/*")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		_, line, _ := strings.Cut(string(text), "map_id:")
		var id ebpf.MapID
		if _, err := fmt.Sscan(line, &id); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// withMap calls use with a process's map of that name.
func withMap(t *testing.T, pid, name string, use func(*ebpf.Map) error) {
	t.Helper()
	for _, id := range mapsOf(t, pid) {
		found, err := ebpf.NewMapFromID(id)
		if err != nil {
			continue
		}
		info, err := found.Info()
		if err == nil && info.Name == name {
			err = use(found)
		}
		found.Close()
		if err != nil {
			t.Fatal(err)
		}
		if info.Name == name {
			return
		}
	}
	t.Fatalf("process %s has no map %s", pid, name)
}

// unreadInRing is in bytes.
func unreadInRing(t *testing.T, pid string) (unread uint64) {
	t.Helper()
	withMap(t, pid, "ring", func(ring *ebpf.Map) error {
		// The first page has the consumer's position, and the second the producer's.
		for page, sign := range []int64{-1, 1} {
			memory, err := unix.Mmap(ring.FD(), int64(page*os.Getpagesize()), os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
			if err != nil {
				return err
			}
			unread += uint64(sign) * binary.NativeEndian.Uint64(memory)
			_ = unix.Munmap(memory)
		}
		return nil
	})
	return unread
}

// hasStopped reports whether utrace has told its probes that the run is over.
func hasStopped(t *testing.T, pid string) (stopped bool) {
	t.Helper()
	withMap(t, pid, ".bss", func(variables *ebpf.Map) error {
		handle, err := variables.Handle()
		if err != nil {
			return err
		}
		defer handle.Close()
		types, err := handle.Spec(nil)
		if err != nil {
			return err
		}
		var section *btf.Datasec
		if err := types.TypeByName(".bss", &section); err != nil {
			return err
		}
		content, err := variables.LookupBytes(uint32(0))
		for _, v := range section.Vars {
			stopped = stopped || err == nil && v.Type.TypeName() == "stopped" && content[v.Offset] != 0
		}
		return err
	})
	return stopped
}

// isWritingOutput reports whether a thread of a process waits in a write to its standard output.
func isWritingOutput(pid string) bool {
	calls, _ := filepath.Glob("/proc/" + pid + "/task/*/syscall")
	for _, call := range calls {
		text, _ := os.ReadFile(call)
		if bytes.HasPrefix(text, fmt.Appendf(nil, "%d 0x1 ", unix.SYS_WRITE)) {
			return true
		}
	}
	return false
}
