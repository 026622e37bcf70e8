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

// duty is what a role's hits do for their event.
type duty uint8

const (
	counts  duty = iota // they are the event's hits, and begin its calls or spans
	ends                // they end a call or span that is open
	assists             // they keep track of something for other sites
)

// roles is all that is known of each role. At one instruction, what ended before
// it comes first and returns come last, inner calls before those that jumped to them.
var roles = [...]struct {
	name  string
	duty  duty
	order int
}{
	Landing:      {"landing", ends, 0},
	Bypass:       {"bypass", ends, 1},
	LoopExit:     {"loop-exit", assists, 2},
	Keep:         {"keep", assists, 3},
	SpanEnd:      {"end", ends, 4},
	Hit:          {"hit", counts, 5},
	SpanStart:    {"start", counts, 6},
	Enter:        {"entry", counts, 7},
	Loop:         {"loop", assists, 8},
	Return:       {"return", ends, 9},
	TailReturn:   {"tail-return", ends, 10},
	KernelReturn: {"kernel-return", ends, 11},
}

// RoleCount is the number of roles.
const RoleCount = len(roles)

func (r Role) String() string { return roles[r].name }

// Counts reports whether a hit in this role is a hit of the event: a pass, or
// the beginning of a call or span.
func (r Role) Counts() bool { return roles[r].duty == counts }

// Ends reports whether a hit in this role ends an open call or span.
func (r Role) Ends() bool { return roles[r].duty == ends }

// Order ranks the roles of sites that share an instruction; the lowest runs first.
func (r Role) Order() int { return roles[r].order }
