package report

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"strconv"
	"strings"
)

// CutMark stands in place of the frames that a cut stack lacks.
func (s *Stack) CutMark() string { return "[cut: " + s.Cut + "]" }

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

// AppendLines writes a line for each frame, innermost first, each after margin.
func (s *Stack) AppendLines(out []byte, margin string) []byte {
	if s == nil {
		return out
	}
	for _, f := range s.Frames {
		if f.line == "" {
			f.line = f.String() + "\n"
		}
		out = append(append(out, margin...), f.line...)
	}
	if s.Cut != "" {
		out = append(append(append(out, margin...), s.CutMark()...), '\n')
	}
	return out
}

func (s *Stack) appendBelowHit(out []byte) []byte { return s.AppendLines(out, spaces[:timeWidth+3]) }

// String gives the function and where it is, safe for a terminal.
func (f *Frame) String() string {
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

// path joins the functions from the outermost on, as folded stacks do.
func (s *Stack) path() string {
	var names []string
	if s.Cut != "" {
		names = append(names, s.CutMark())
	}
	for i := range s.Frames {
		names = append(names, s.Frames[len(s.Frames)-1-i].Function)
	}
	return Escape(strings.Join(names, ";"))
}

// AppendJSONKeys adds the "stack" key, and "stack_cut" if it is, to an open object.
func (s *Stack) AppendJSONKeys(out []byte) []byte {
	if s == nil {
		return out
	}
	out = append(appendComma(out), `"stack":[`...)
	for _, f := range s.Frames {
		if f.json == "" {
			f.json = string(f.appendJSON(nil))
		}
		out = append(appendComma(out), f.json...)
	}
	if out = append(out, ']'); s.Cut != "" {
		out = appendJSONString(append(out, `,"stack_cut":`...), s.Cut)
	}
	return out
}

func (f *Frame) appendJSON(out []byte) []byte {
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
