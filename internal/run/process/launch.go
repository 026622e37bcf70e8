package process

import (
	"bytes"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

// launch is all that a child needs between fork and exec, made beforehand.
type launch struct {
	inheritance
	path        *byte
	arguments   []*byte
	environment []*byte
	// shellArguments run a script that has no #! line, as a shell would.
	shellArguments []*byte
	shell          *byte
	user           *User
	// traceable undoes what file capabilities did to utrace, so that it may
	// follow its own child. Others still may not: they lack the capabilities.
	traceable bool
}

func newLaunch(path string, arguments []string, user *User) (*launch, error) {
	l := &launch{inheritance: inherited(), user: user}
	l.traceable = os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid()
	var err error
	if l.path, err = syscall.BytePtrFromString(path); err != nil {
		return nil, err
	}
	if l.arguments, err = syscall.SlicePtrFromStrings(arguments); err != nil {
		return nil, err
	}
	if isText(path) {
		l.shellArguments, _ = syscall.SlicePtrFromStrings(append([]string{"/bin/sh", path}, arguments[1:]...))
		l.shell = l.shellArguments[0]
	}
	l.environment, err = syscall.SlicePtrFromStrings(user.environment(os.Environ()))
	return l, err
}

func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 80)
	n, _ := file.Read(start)
	return !bytes.Contains(start[:n], []byte{0})
}

// Run is the child. It says that it is ready, waits for the word to go, and
// answers with an errno if it cannot. If utrace dies first, nothing is run.
//
//go:nosplit
//go:norace
func (l *launch) Run(socket uintptr) {
	for signal := syscall.Signal(1); signal <= rawproc.LastSignal; signal++ {
		action := rawproc.SignalAction{Handler: rawproc.DefaultHandler}
		if l.ignored&rawproc.SignalBit(signal) != 0 {
			action.Handler = rawproc.IgnoreHandler
		}
		rawproc.SetSignalAction(signal, &action, nil)
	}
	if l.traceable {
		_, _ = rawproc.Call(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1, 0)
	}
	// Yama allows only an ancestor to trace, and the tracer is a sibling.
	parent, _ := rawproc.Call(unix.SYS_GETPPID, 0, 0, 0)
	_, _ = rawproc.Call(unix.SYS_PRCTL, unix.PR_SET_PTRACER, parent, 0)
	rawproc.SendByte(socket, 0)
	if _, ok := rawproc.ReceiveByte(socket); ok {
		rawproc.SendByte(socket, byte(l.exec()))
	}
}

//go:nosplit
//go:norace
func (l *launch) exec() (errno syscall.Errno) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&l.openFiles)), 0, 0, 0)
	if u := l.user; u != nil {
		groups := uintptr(unsafe.Pointer(unsafe.SliceData(u.groups)))
		_, errno = rawproc.Call(unix.SYS_SETGROUPS, uintptr(len(u.groups)), groups, 0)
		if errno == 0 {
			_, errno = rawproc.Call(unix.SYS_SETRESGID, u.gid, u.gid, u.gid)
		}
		if errno == 0 {
			_, errno = rawproc.Call(unix.SYS_SETRESUID, u.uid, u.uid, u.uid)
		}
		if errno != 0 {
			return errno
		}
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0, 0)
	}
	rawproc.SetSignalMask(&l.blocked, nil)
	environment := addressOf(l.environment)
	_, errno = rawproc.Call(unix.SYS_EXECVE, uintptr(unsafe.Pointer(l.path)), addressOf(l.arguments), environment)
	if errno == unix.ENOEXEC && l.shell != nil {
		_, _ = rawproc.Call(unix.SYS_EXECVE, uintptr(unsafe.Pointer(l.shell)), addressOf(l.shellArguments), environment)
	}
	return errno
}

//go:nosplit
//go:norace
func addressOf(words []*byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(words))) }
