package spec

import (
	"fmt"
	"regexp"
	"strings"
)

// habits are what people type from other tools, or paste from formatted text.
// Each may also be meant, in a file's name or a string, so they only explain a
// probe that has failed. The advice is a template for the pattern's groups.
var habits = [...]struct{ pattern, advice string }{
	{`[“”„‘’«»]`, `$0 is a typographic quote; a probe takes the plain " or '`},
	{`[−–—‐‑]`, `$0 is a typographic minus or dash; a probe takes the plain -`},
	{`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}]`, `it holds a no-break or invisible space; type a plain one`},
	{`\x1b\[`, `it holds a terminal's colour codes; remove them`},
	{`^(?:u|uprobe|p):([^:\s]+):(\S+)`, `a probe has no prefix such as bpftrace's uprobe; write $1:$2`},
	{`^(?:ur|uretprobe|r):([^:\s]+):(\S+)`, `a probe has no prefix such as bpftrace's uretprobe; write $1:$2%return`},
	{`^(?:U|usdt):([^:\s]+):(\S+)`, `a probe has no prefix such as bpftrace's usdt; write $1:%$2`},
	{
		`^(k|kr|kprobe|kretprobe|kfunc|kretfunc|fentry|fexit|t|tracepoint|rawtracepoint|syscalls|sched):`,
		`$1: names an event in the kernel, and utrace probes only programs and libraries; use bpftrace or perf for it`,
	},
	{`\s\{`, `a probe takes no { action }; name values after the point, as in libc:getenv $$arg1:string`},
	{`\s/[^/]+/(\s|$)`, `a filter is not written /CONDITION/, but "if CONDITION" after the values`},
	{`[\s=(!]u?str\(([^()]*)\)`, `there is no str(); write $1:string`},
	{`[\s=(]buf\(([^(),]*),\s*([^()]*)\)`, `there is no buf(); write $1:bytes[$2]`},
	{`[\s=(]usym\(([^()]*)\)`, `there is no usym(); write $1:symbol`},
	{`[\s=(*]arg0\b`, `arguments are written $$arg1, $$arg2 and so on, counted from 1`},
	{
		`[\s=(*](arg\d+|retval|pid|tid|comm)([^\w=]|==|$)`,
		`if $1 is not a variable of the program, write $$$1, in single quotes for the shell`,
	},
	{`^[^\s"';]*;[^\s"']+ `, `a space ends a pattern, unless that is quoted, as in f;"a = b"`},
	{
		`^([^\s:,"'$(]+[ ,][^:"'$(]*/[^:"'$(]*):`,
		`a path with a space or a comma starts with ./ or is quoted, as in "$1":FUNC`,
	},
	{`\S\s*\n\S`, `a line break is a space; a comma starts a new probe, and --probes reads one a line`},
}

// withAdvice adds to the error of a probe's text what may have caused it.
func withAdvice(err error, text string) error {
	const longest = 4096
	text = text[:min(len(text), longest)]
	for _, habit := range habits {
		pattern := regexp.MustCompile(habit.pattern)
		if match := pattern.FindStringSubmatchIndex(text); match != nil {
			advice := string(pattern.ExpandString(nil, habit.advice, text, match))
			return fmt.Errorf("%w\nHint: %s", err, strings.TrimSpace(advice))
		}
	}
	return err
}

// Explain adds to an error in resolving the probe where that was written, and
// which slip in its text may be the cause.
func (p *Probe) Explain(err error) error {
	err = withAdvice(err, strings.TrimPrefix(p.Text, p.Name+"="))
	if p.FollowsValues && p.InProgram() {
		err = fmt.Errorf("%w\nHint: a comma starts a new probe, and spaces part values", err)
	}
	if p.Origin != "" {
		return fmt.Errorf("%s: %w", p.Origin, err)
	}
	return err
}
