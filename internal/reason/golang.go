package reason

// What a Go program's runtime keeps from being known.
const (
	// An interface holds a type that is not one of the probed file's, but a plugin's or made by reflect.
	UnknownDynamicType Code = "unknown_dynamic_type"
	// Only running an error's own method would give its text.
	NoErrorText Code = "no_error_text"
	// This part of a value was left out: it lies too deep, past the value's room, or would split a group.
	NotRead Code = "not_read"
	// The program's release of Go lays out its runtime's data in a way that is not known.
	UnknownGoLayout Code = "unknown_go_layout"
)
