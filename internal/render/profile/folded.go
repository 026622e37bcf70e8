package profile

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"utrace/internal/render"
	"utrace/internal/result"
)

// WriteFolded writes a line for each stack: its frames from the outermost on,
// joined by semicolons, then a space and its measure.
func WriteFolded(w io.Writer, snapshot *result.Snapshot, measure Measure) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var write func(n *node, line []byte)
	write = func(n *node, line []byte) {
		// The format has no way to escape a semicolon, which Rust's array types hold.
		line = append(line, strings.ReplaceAll(render.Escape(n.name), ";", ",")...)
		if n.own != 0 {
			fmt.Fprintf(out, "%s %d\n", line, n.own)
		}
		for _, child := range n.children {
			write(child, append(line, ';'))
		}
	}
	line := make([]byte, 0, 16<<10)
	for _, child := range treeOf(snapshot, measure, func(int64) bool { return true }).children {
		write(child, line)
	}
	return out.Flush()
}
