package reason

// Why following a command's processes has missed hits.
const (
	// A process of the command was started where utrace could not see it.
	ChildNotFollowed Code = "child_not_followed"
	// utrace was stopped, and let go of the command so that it could run on.
	FollowingLost Code = "following_lost"
	// A process ran a copy of the probed code, which has no probes.
	CodeCopied Code = "code_copied"
	// A process that read the probed file through a mapping had its probes taken out.
	ReadAsData Code = "read_as_data"
	// A process loaded the probed file in a way that utrace did not foresee.
	LoadedUnseen Code = "loaded_unseen"
)
