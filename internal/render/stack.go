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
	if s == nil {
		return out
	}
	for _, f := range s.Frames {
		if f.Rendered.Line == "" {
			f.Rendered.Line = FrameText(f) + "\n"
		}
		out = append(append(out, margin...), f.Rendered.Line...)
	}
	if s.Cut != "" {
		out = append(append(append(out, margin...), CutMark(s)...), '\n')
	}
	return out
}

func appendBelowHit(out []byte, s *result.Stack) []byte {
	return AppendStackLines(out, s, spaces[:timeWidth+3])
}

// FrameText gives the function and where it is, safe for a terminal.
func FrameText(f *result.Frame) string {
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

// appendStackJSON adds the "stack" key, and "stack_cut" if it is, to an open object.
func appendStackJSON(out []byte, s *result.Stack) []byte {
	if s == nil {
		return out
	}
	out = append(appendComma(out), `"stack":[`...)
	for _, f := range s.Frames {
		if f.Rendered.JSON == "" {
			f.Rendered.JSON = string(appendFrameJSON(nil, f))
		}
		out = append(appendComma(out), f.Rendered.JSON...)
	}
	if out = append(out, ']'); s.Cut != "" {
		out = appendJSONString(append(out, `,"stack_cut":`...), s.Cut)
	}
	return out
}

func appendFrameJSON(out []byte, f *result.Frame) []byte {
	out = appendJSONString(append(out, `{"function":`...), f.Function)
	if f.Object != "" {
		out = appendJSONString(append(out, `,"object":`...), f.Object)
	}
	if f.File != "" {
		out = fmt.Appendf(appendJSONString(append(out, `,"file":`...), f.File), `,"line":%d`, f.Line)
	}
	if f.Inlined {
		out = append(out, `,"inlined":true`...)
	}
	return append(out, '}')
}
