package reason

// Why the probes may not be in the code that the traced processes run.
const (
	UnknownFile      Code = "unknown_file"       // A traced process runs a file of that name which has no probes.
	FileReplaced     Code = "file_replaced"      // Another file has taken the probed one's name, and has no probes.
	HostFileLeftOut  Code = "host_file_left_out" // The scope holds containers, and the host's file was not named by its path.
	CgroupReplaced   Code = "cgroup_replaced"    // The cgroup was removed and made again; the new one is not traced.
	TextNotInFile    Code = "text_not_in_file"   // A process has moved its code to memory that is not backed by the file.
	DebuggerAttached Code = "debugger_attached"  // A debugger may take out a breakpoint that it shares with a probe.
)
