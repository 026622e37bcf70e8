package render

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"utrace/internal/result"
)

// CutMark stands in place of the frames that a cut stack lacks.
func CutMark(s *result.Stack) string { return "[cut: " + s.Cut + "]" }

// AppendStackLines writes a line for each frame, innermost first, each after margin.
func AppendStackLines(out []byte, s *result.Stack, margin string) []byte {
	return new(stackCache).appendLines(out, s, margin)
}

func (c *stackCache) appendLines(out []byte, s *result.Stack, margin string) []byte {
	for _, f := range s.Frames {
		out = append(c.appendFrame(append(out, margin...), f, frameText), '\n')
	}
	if s.Cut != "" {
		out = append(append(append(out, margin...), CutMark(s)...), '\n')
	}
	return out
}

// appendBelowHit writes the lines of a hit's stack, if it has one.
func (c *stackCache) appendBelowHit(out []byte, s *result.Stack) []byte {
	return c.appendStack(out, s, func(out []byte) []byte { return c.appendLines(out, s, spaces[:timeWidth+3]) })
}

// frameText gives the function and where it is, safe for a terminal.
func frameText(f *result.Frame) string {
	text, object := f.Function, filepath.Base(f.Object)
	switch {
	case f.File != "" && f.Line > 0:
		text += "  " + filepath.Base(f.File) + ":" + strconv.Itoa(f.Line)
	case f.Object != "" && !strings.HasPrefix(text, object+"+"):
		text += "  (" + object + ")"
	}
	if f.Inlined {
		text += "  (inlined)"
	}
	return Escape(text)
}

// stackPath joins the functions from the outermost on, as folded stacks do.
func stackPath(s *result.Stack) string {
	var names []string
	if s.Cut != "" {
		names = append(names, CutMark(s))
	}
	for i := range s.Frames {
		names = append(names, s.Frames[len(s.Frames)-1-i].Function)
	}
	return Escape(strings.Join(names, ";"))
}

// appendHitJSON is appendJSON for a stack that may come again.
func (c *stackCache) appendHitJSON(out []byte, s *result.Stack) []byte {
	return c.appendStack(out, s, func(out []byte) []byte { return c.appendJSON(out, s) })
}

// appendJSON adds the "stack" key, and why it is cut if it is, to an open object
// that has keys already.
func (c *stackCache) appendJSON(out []byte, s *result.Stack) []byte {
	if s == nil {
		return out
	}
	out = append(out, `,"stack":[`...)
	for _, f := range s.Frames {
		out = c.appendFrame(appendComma(out), f, frameJSON)
	}
	out = append(out, ']')
	if s.Cut != "" {
		out = appendJSONString(append(out, `,"stack_cut":`...), s.Cut)
		out = appendJSONString(append(out, `,"stack_cut_code":`...), string(s.CutCode))
	}
	return out
}

func frameJSON(f *result.Frame) string {
	out := appendJSONString([]byte(`{"function":`), f.Function)
	if f.Object != "" {
		out = appendJSONString(append(out, `,"object":`...), f.Object)
	}
	if f.File != "" {
		out = fmt.Appendf(appendJSONString(append(out, `,"file":`...), f.File), `,"line":%d`, f.Line)
	}
	if f.Inlined {
		out = append(out, `,"inlined":true`...)
	}
	return string(append(out, '}'))
}
