package result

import "utrace/internal/reason"

// Stack lists the frames of a hit, innermost first. Hits and groups share stacks,
// and stacks share frames, so neither changes once it is made.
type Stack struct {
	Frames []*Frame
	// Cut and CutCode say why the outermost frames are missing, if they are.
	Cut     string
	CutCode reason.Code
}

// Frame is one call in a Stack.
type Frame struct {
	// Function is a readable name, or FILE+OFFSET.
	Function string
	Object   string
	File     string
	Line     int
	Inlined  bool

	// hash is worked out once, since a frame is in many stacks.
	hash uint64
}
