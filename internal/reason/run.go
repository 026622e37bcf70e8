package reason

// Why a run has missed hits of the probes that it has.
const (
	ChildNotProbed   Code = "child_not_probed"   // The probes could not be set in a child process.
	TooManyTasks     Code = "too_many_tasks"     // There were more processes and threads than can be followed.
	ThreadExec       Code = "thread_exec"        // A thread other than the main one called exec, and the new program has no probes.
	MainThreadExited Code = "main_thread_exited" // A process's main thread exited, and took the probes with it.
	FileModified     Code = "file_modified"      // The probed file was written to, so its probes were detached.
	OverheadLimit    Code = "overhead_limit"     // The probes were detached to keep within --max-overhead.
)
