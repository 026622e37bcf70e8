package place

import "utrace/internal/backend/uprobe/kernel"

// HostOptions are those for uprobes on the running kernel.
func HostOptions() Options {
	host := kernel.Host()
	return Options{Costs: host.Assess, SoundKernelReturns: host.SoundKernelReturns}
}
