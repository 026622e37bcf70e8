package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
)

// checkClean fails if the service keeps a trace of a tracer that has ended. The
// kernel takes down a killed tracer's probes a little later.
func (s *service) checkClean() error {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := s.findLeftover(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *service) findLeftover() error {
	file, err := object.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	children, err := os.ReadFile("/proc/" + s.pid + "/task/" + s.pid + "/children")
	if err != nil {
		return err
	}
	for _, pid := range append(strings.Fields(string(children)), s.pid) {
		if what := leftoverIn(pid, file); what != "" {
			return fmt.Errorf("process %s is left with %s", pid, what)
		}
	}
	return nil
}

// leftoverIn compares a process's code and semaphores with its file's. One that
// has exited meanwhile has none.
func leftoverIn(pid string, file *object.File) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if bytes.Contains(bytes.ToLower(status), []byte("state:\tt")) {
		return "a stop"
	}
	number, _ := strconv.Atoi(pid)
	mappings, _, _ := procfs.Code(number)
	memory, err := os.Open("/proc/" + pid + "/mem")
	if err != nil {
		return ""
	}
	defer memory.Close()
	text := file.ELF.Section(".text")
	for _, m := range mappings {
		if m.Path != file.Path || text.Offset-m.Offset >= m.End-m.Start {
			continue
		}
		bias := m.Start + text.Offset - m.Offset - text.Addr
		sections := map[string]*elf.Section{"a breakpoint": text, "a raised semaphore": file.ELF.Section(".probes")}
		for what, section := range sections {
			if section == nil {
				continue
			}
			loaded := make([]byte, section.Size)
			_, err := memory.ReadAt(loaded, int64(bias+section.Addr))
			if err == nil && !bytes.Equal(loaded, file.Stored(section)) {
				return what
			}
		}
	}
	return ""
}
