package reason

// What a Go program's runtime keeps from being known.
const (
	// The program's release of Go lays out its runtime's data in a way that is not known.
	UnknownGoLayout Code = "unknown_go_layout"
)
