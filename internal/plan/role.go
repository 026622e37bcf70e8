package plan

// Role is a site's part in its event.
type Role uint8

// The roles.
const (
	Hit          Role = iota
	Enter             // a function's entry
	Return            // a return instruction of that function or its cold parts
	TailReturn        // a return instruction of code that it jumps to
	Landing           // the instruction after a call of it
	KernelReturn      // a kernel return probe, at the offset of its Enter
	SpanStart
	SpanEnd
	Bypass   // a jump to a Landing, where an open call is dropped
	Loop     // a branch back to an entry, whose next hit is no call
	LoopExit // where that branch goes if it is not taken
	Keep     // an entry whose registers are kept for the values of other sites
)

func (r Role) String() string {
	return [...]string{"hit", "entry", "return", "tail-return", "landing", "kernel-return", "start", "end", "bypass", "loop", "loop-exit", "keep"}[r]
}
