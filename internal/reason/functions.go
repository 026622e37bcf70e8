package reason

// Why some calls of a function pass no probe.
const (
	UnknownPiece Code = "unknown_piece" // The compiler made code from the function that may take some of its calls.
	UnknownCopy  Code = "unknown_copy"  // The debug info does not say which function an inlined copy is of.
	Vectorized   Code = "vectorized"    // Vectorized loops call a variant that does the work of several calls.
	HashedCode   Code = "hashed_code"   // The program checks the hash of this code, and a probe would make it fail.
)
