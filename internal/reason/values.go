package reason

// Why a value is unavailable at a site, whatever the hit.
const (
	OptimizedOut      Code = "optimized_out"        // The compiler did not keep the value here.
	VectorRegister    Code = "vector_register"      // The value is in a register that a probe cannot read.
	NotSetYet         Code = "not_set_yet"          // The program has not given the variable a value yet.
	NotInMemory       Code = "not_in_memory"        // The value is in registers, so it has no address.
	UnknownLocation   Code = "unknown_location"     // Nothing says for certain where the value is.
	LocationTooHard   Code = "location_too_complex" // Finding the value takes more than a probe can do.
	UnsupportedType   Code = "unsupported_type"     // Values of this type cannot be read.
	IncompleteType    Code = "incomplete_type"      // The debug info does not define the type.
	BadDebugInfo      Code = "bad_debug_info"       // The value's debug info is damaged.
	BadMarkerArgument Code = "bad_marker_argument"  // The marker's description of the argument is not understood.
	NoResult          Code = "no_result"            // The function returns nothing.
	NoErrorResult     Code = "no_error_result"      // The function returns no error, so it has no $error.
	Overwritten       Code = "overwritten"          // The value is gone by the time that the probe fires.
	NotAtSite         Code = "not_at_site"          // The value exists at other sites of its probe only.
)

// Why a value is unavailable at one hit.
const (
	NullPointer           Code = "null_pointer"           // The way to the value leads through a null pointer.
	UnreadableMemory      Code = "unreadable_memory"      // The value's memory cannot be read.
	DivisionByZero        Code = "division_by_zero"       // An expression divides by zero.
	OtherPIDNamespace     Code = "other_pid_namespace"    // The process has no id in utrace's pid namespace.
	IndexOutOfRange       Code = "index_out_of_range"     // An index lies outside its array or slice.
	TLSNotAllocated       Code = "tls_not_allocated"      // The thread has not used this library's thread-locals yet.
	OtherVariant          Code = "other_variant"          // The path leads into a variant that is not the active one.
	InconsistentContainer Code = "inconsistent_container" // The container is being changed, or is not constructed.
	OtherDynamicType      Code = "other_dynamic_type"     // The interface holds another type than the one asserted.
	NoSuchKey             Code = "no_such_key"            // The map has no element with that key.
	MapTooLarge           Code = "map_too_large"          // The map has more elements than a probe searches.
	BeingWritten          Code = "being_written"          // The program is in the middle of changing the value.
	NoSuchVariant         Code = "no_such_variant"        // The tag of an enum or a variant is none that its type has.
	TextTooLong           Code = "text_too_long"          // The end of a text, which len() needs, lies past --strlen.
	FileNotLoaded         Code = "file_not_loaded"        // The process has not loaded the file that holds the global.
)

// What limits a variable that can be read.
const (
	SomeHitsOnly      Code = "some_hits_only"     // Only some callers leave the variable recoverable.
	KeptAtEntry       Code = "kept_at_entry"      // A further probe saves the variable at the function's entry.
	PartlyUnavailable Code = "partly_unavailable" // Some members of the variable cannot be read.
)
