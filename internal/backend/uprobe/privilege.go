package uprobe

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

var capabilityNames = map[int]string{
	unix.CAP_BPF:       "CAP_BPF",
	unix.CAP_PERFMON:   "CAP_PERFMON",
	unix.CAP_SYS_ADMIN: "CAP_SYS_ADMIN",
}

// HasCapability reports whether a capability is in this process's effective set.
func HasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// denied explains a refusal of something that takes these capabilities.
func denied(needed ...int) error {
	var missing []string
	for _, capability := range needed {
		if !HasCapability(capability) && !HasCapability(unix.CAP_SYS_ADMIN) {
			missing = append(missing, capabilityNames[capability])
		}
	}
	if len(missing) == 0 {
		return errors.New("permission denied although the capabilities are there: " +
			"CAP_BPF and CAP_PERFMON count only outside a user namespace, " +
			"and seccomp, lockdown or a security module can still refuse; see 'utrace check'")
	}
	grant := "cap_bpf,cap_perfmon"
	if needed[0] == unix.CAP_SYS_ADMIN {
		grant = "cap_sys_admin"
	}
	return fmt.Errorf("permission denied: missing %s; run as root, or after 'setcap %s=ep' on utrace",
		strings.Join(missing, " and "), grant)
}
