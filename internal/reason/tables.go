package reason

// Which of the run's tables was too small.
const (
	// More calls or spans were open at once than their table holds, so some were not seen to end.
	CallTableFull Code = "call_table_full"
	// More threads were in loops at a function's first instruction than their table holds.
	LoopTableFull Code = "loop_table_full"
	// More hits were in progress on one CPU than it has room for, so some calls were not seen to end.
	TooManyHitsAtOnce Code = "too_many_hits_at_once"
)

// Why the returns of a function pair with none of its calls.
const (
	// The function takes its arguments off the stack before it returns.
	PopsArguments Code = "pops_arguments"
)
