package place

// HostOptions describes the running kernel. On arm64 none of the options that
// depend on it changes a placement.
func HostOptions() Options { return Options{} }
