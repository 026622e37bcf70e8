package reason

// Why the probes may not be in the code that the traced processes run.
const (
	// A traced process runs a file that looks like the probed one, and has no probes.
	UnknownFile Code = "unknown_file"
	// Another file has the probed one's name, and has no probes.
	FileReplaced Code = "file_replaced"
	// The scope holds containers, and the host's file was not named by its path.
	HostFileLeftOut Code = "host_file_left_out"
	// The cgroup was removed and made again; the new one is not traced.
	CgroupReplaced Code = "cgroup_replaced"
	// A process has moved its code to memory that is not backed by the file.
	TextNotInFile Code = "text_not_in_file"
	// A debugger may take out a breakpoint that it shares with a probe.
	DebuggerAttached Code = "debugger_attached"
)
