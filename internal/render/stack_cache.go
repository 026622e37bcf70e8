package render

import "utrace/internal/result"

// mostCachedStackBytes bounds the memory of a trace that meets ever new stacks.
const mostCachedStackBytes = 4 << 20

// stackCache keeps the text of frames, and of whole stacks, in one notation.
// Escaping a name costs far more than copying it, and most hits repeat a stack.
// The zero value is ready for use.
type stackCache struct {
	frames     map[*result.Frame]string
	stacks     map[*result.Stack]string
	stackBytes int
}

// appendFrame writes what text gives for f, or gave before.
func (c *stackCache) appendFrame(out []byte, f *result.Frame, text func(*result.Frame) string) []byte {
	known, ok := c.frames[f]
	if !ok {
		if c.frames == nil {
			c.frames = map[*result.Frame]string{}
		}
		known = text(f)
		c.frames[f] = known
	}
	return append(out, known...)
}

// appendStack writes what write appends for s, or appended before.
func (c *stackCache) appendStack(out []byte, s *result.Stack, write func(out []byte) []byte) []byte {
	if s == nil {
		return out
	}
	if known, ok := c.stacks[s]; ok {
		return append(out, known...)
	}
	if c.stacks == nil || c.stackBytes > mostCachedStackBytes {
		c.stacks, c.stackBytes = map[*result.Stack]string{}, 0
	}
	start := len(out)
	out = write(out)
	c.stacks[s] = string(out[start:])
	c.stackBytes += len(out) - start
	return out
}
