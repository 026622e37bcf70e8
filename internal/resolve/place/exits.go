package place

import (
	"cmp"
	"debug/elf"
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/symname"
)

// Limits on following tail calls.
const (
	maxJumps       = 4
	maxTailCallees = 32
)

// ExitKind says how an exit belongs to its function.
type ExitKind uint8

// The kinds of exit.
const (
	Return     ExitKind = iota // a return instruction of the function or its cold parts
	TailReturn                 // a return instruction of code that it jumps to
	Landing                    // the instruction after a call of it
	Bypass                     // a jump to a Landing: a call that is open there never returned
)

// Exit is an instruction at which a call can end. Its Point is the return
// instruction itself, or the landing.
type Exit struct {
	Site
	Kind ExitKind
	// Jumps counts the tail calls that lead to a TailReturn.
	Jumps int
	// EntryStack, added to the stack pointer at Address, gives that at the entry.
	EntryStack int64
}

// Exits are the ways in which a function's calls end.
type Exits struct {
	Sites []Exit
	// Unseen says why some calls may return without passing any of the sites. Each
	// reason completes a sentence that starts with the function's name.
	Unseen []string
}

// ExitFinder finds the instructions at which calls end.
type ExitFinder struct {
	*Placer
	calls *CallTargets
}

// NewExitFinder reads nothing yet.
func NewExitFinder(placer *Placer, calls *CallTargets) *ExitFinder {
	return &ExitFinder{Placer: placer, calls: calls}
}

// Exits finds where calls of f end; needs are those of the values read there.
func (e *ExitFinder) Exits(f Function, needs Needs) Exits {
	f = e.sized(f)
	if f.End == f.Start {
		f.End = e.nextSymbol(f.Start)
	}
	w := exitWalk{ExitFinder: e, needs: needs, root: f}
	if f.End == f.Start {
		w.lose("has no known size")
	} else {
		w.parts = []*part{w.newPart(f, 0)}
		w.enter(w.parts[0], f.Start)
		for w.walkNearestPart() {
		}
	}
	var exits Exits
	if len(w.lost) > 0 {
		landings, seen := e.landings(f)
		w.exits = append(w.exits, landings...)
		for _, reason := range w.lost {
			exits.Unseen = append(exits.Unseen, reason+"; "+seen)
		}
	}
	if w.replaceable {
		exits.Unseen = append(exits.Unseen, "makes a tail call to an exported function; "+
			"if another file replaces that one, calls that end that way are unfinished")
	}
	if w.reentered {
		exits.Unseen = append(exits.Unseen, "can be called again by its own tail calls; "+
			"of such a chain only the last call is seen to return")
	}
	slices.SortFunc(w.exits, func(a, b Exit) int { return cmp.Compare(a.Address, b.Address) })
	exits.Sites = w.exits
	return exits
}

// isColdPartOf reports whether a jump from f to target, in part, stays in one call.
func (e *ExitFinder) isColdPartOf(f, part Function, target uint64) bool {
	return slices.ContainsFunc(f.Cold, func(cold Range) bool { return cold.contains(target) }) ||
		f.Name != "" && part.Name != f.Name && symname.ColdOwner(part.Name) == symname.ColdOwner(f.Name) ||
		part.Name == "" && e.hasFrame(target)
}

// isVeneer reports whether an arm64 jump leads to one instruction that the linker
// moved away, to avoid a processor's erratum, and straight back.
func (e *ExitFinder) isVeneer(jump, target uint64) bool {
	if e.machine != elf.EM_AARCH64 {
		return false
	}
	moved, _ := e.decode(target)
	back, _ := e.decode(target + 4)
	return moved.Flow == isa.Next && back.Flow == isa.Jump && back.Target == jump+4
}
