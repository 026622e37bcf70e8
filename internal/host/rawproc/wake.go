package rawproc

import "golang.org/x/sys/unix"

// Wake continues a child of Fork if SIGSTOP, which it cannot block, has stopped
// it, and reports whether that was so. The child then has a SIGCONT pending.
func Wake(pid int) bool {
	var change unix.Siginfo
	err := unix.Waitid(unix.P_PID, pid, &change, unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && change.Signo != 0 && unix.Kill(pid, unix.SIGCONT) == nil
}
