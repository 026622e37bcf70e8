package place

import "utrace/internal/backend/uprobe/kernel"

// HostOptions are those for uprobes on the running kernel.
func HostOptions() Options { return Options{Costs: kernel.Host().Assess} }
