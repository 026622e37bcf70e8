package result

import (
	"fmt"
	"hash/fnv"
)

// Stack lists the frames of a hit, innermost first.
type Stack struct {
	// Frames are shared between stacks.
	Frames []*Frame
	// Cut says why the outermost frames are missing, if they are.
	Cut string
}

// Frame is one call in a Stack.
type Frame struct {
	// Function is a readable name, or FILE+OFFSET.
	Function string
	Object   string
	File     string
	Line     int
	Inlined  bool

	// These are worked out once, since a frame is in many stacks.
	digest   uint64
	Rendered struct{ Line, JSON string }
}

// digest is the same for stacks that read the same, also from different runs.
func (s *Stack) digest() uint64 {
	const odd = 0x9e3779b97f4a7c15
	sum := hashText(s.Cut)
	for _, f := range s.Frames {
		if f.digest == 0 {
			f.digest = hashText(fmt.Sprintf("%q %q %q %d %v", f.Function, f.Object, f.File, f.Line, f.Inlined))
		}
		sum = (sum ^ sum>>32 ^ f.digest) * odd
	}
	return sum
}

func hashText(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}
