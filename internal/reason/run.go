package reason

// Why a run has missed hits of the probes that it has.
const (
	ChildNotProbed   Code = "child_not_probed"
	TooManyTasks     Code = "too_many_tasks"
	ThreadExec       Code = "thread_exec"
	MainThreadExited Code = "main_thread_exited"
	FileModified     Code = "file_modified"
	OverheadLimit    Code = "overhead_limit"
)
