package kernel

// Host describes the running kernel. On arm64 no trait changes a placement.
func Host() Traits { return Traits{} }
