package procfs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Task is what /proc/ID/stat says of a thread. It is zero for one that is gone.
type Task struct {
	// State is a letter, as ps shows it.
	State           byte
	Parent, Threads int
	// Dying is set once the thread exits or has been told to.
	Dying bool
}

// File is the path of a file in a thread's folder.
func File(tid int, name string) string { return "/proc/" + strconv.Itoa(tid) + "/" + name }

// TaskOf reads a thread's state.
func TaskOf(tid int) Task {
	// These count from the state, which follows the name.
	const parent, flags, threads, pending = 1, 6, 17, 28
	const exiting, signalled = 0x4, 0x400
	text, _ := read(File(tid, "task/"+strconv.Itoa(tid)+"/stat"))
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= pending {
		return Task{}
	}
	number := func(i int) int {
		value, _ := strconv.Atoi(fields[i])
		return value
	}
	return Task{
		State: fields[0][0], Parent: number(parent), Threads: number(threads),
		Dying: number(flags)&(exiting|signalled) != 0 || number(pending)&(1<<(unix.SIGKILL-1)) != 0,
	}
}

// HasEnded reports whether a main thread's whole process has, reaped or not.
func (t Task) HasEnded() bool { return t.State == 0 || t.State == 'Z' && t.Threads <= 1 }

// LostMainThread reports whether a process goes on without its main thread. One
// that exits as a whole does not, however long its other threads take.
func LostMainThread(pid int) bool {
	if main := TaskOf(pid); main.State != 'Z' || main.HasEnded() {
		return false
	}
	goesOn := func(tid int) bool {
		task := TaskOf(tid)
		return task.State != 0 && !task.Dying
	}
	threads := Threads(pid)
	i := slices.IndexFunc(threads, goesOn)
	// It is asked again: for an instant, a thread has taken its SIGKILL and is not yet marked.
	return i >= 0 && slices.ContainsFunc(threads[i:], goesOn)
}

// Status is the fields of /proc/ID/status, and empty for a thread that is gone.
func Status(tid int) map[string]string {
	text, _ := read(File(tid, "status"))
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields
}

// InNestedNamespace reports whether a thread is in a pid namespace below ours.
func InNestedNamespace(tid int) bool { return len(strings.Fields(Status(tid)["NSpid"])) > 1 }

// TracedBy lists the processes whose main thread has that tracer.
func TracedBy(tracer int) (pids []int) {
	line := []byte("\nTracerPid:\t" + strconv.Itoa(tracer) + "\n")
	for _, pid := range Processes() {
		if text, _ := read(File(pid, "status")); bytes.Contains(text, line) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Arguments are the words of a process's command line.
func Arguments(pid int) []string {
	text, _ := read(File(pid, "cmdline"))
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}
