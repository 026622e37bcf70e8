package reason

// Why a value is unavailable at a site, whatever the hit.
const (
	OptimizedOut      Code = "optimized_out"
	VectorRegister    Code = "vector_register"
	NotSetYet         Code = "not_set_yet"
	NotInMemory       Code = "not_in_memory"
	UnknownLocation   Code = "unknown_location"
	LocationTooHard   Code = "location_too_complex"
	UnsupportedType   Code = "unsupported_type"
	IncompleteType    Code = "incomplete_type"
	BadDebugInfo      Code = "bad_debug_info"
	BadMarkerArgument Code = "bad_marker_argument"
	NoResult          Code = "no_result"
	Overwritten       Code = "overwritten"
	// NotAtSite is a value that is right at other sites of its probe only.
	NotAtSite Code = "not_at_site"
)

// Why a value is unavailable at one hit.
const (
	NullPointer       Code = "null_pointer"
	UnreadableMemory  Code = "unreadable_memory"
	DivisionByZero    Code = "division_by_zero"
	OtherPIDNamespace Code = "other_pid_namespace"
	IndexOutOfRange   Code = "index_out_of_range"
	TLSNotAllocated   Code = "tls_not_allocated"
)

// What limits a variable that can be read.
const (
	SomeHitsOnly      Code = "some_hits_only"
	KeptAtEntry       Code = "kept_at_entry"
	PartlyUnavailable Code = "partly_unavailable"
)
