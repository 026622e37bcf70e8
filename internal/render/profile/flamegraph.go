package profile

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"hash/crc32"
	"html"
	"io"
	"slices"
	"strings"

	"utrace/internal/render"
	"utrace/internal/result"
)

var (
	//go:embed flamegraph.js
	flameScript string
	//go:embed flamegraph.css
	flameStyle string
)

const (
	headerHeight = 66
	rowHeight    = 18
	// maxBoxes keeps a browser quick. The narrowest are left out.
	maxBoxes = 12000
)

// box is a node with its place: start counts in the measure, from the left.
type box struct {
	*node
	start int64
	depth int
}

// WriteFlameGraph writes an SVG that needs no other file. It reads as a picture
// where scripts do not run; where they do, it can be zoomed and searched.
func WriteFlameGraph(w io.Writer, snapshot *result.Snapshot, measure Measure) error {
	negative := 0
	root := treeOf(snapshot, measure, func(amount int64) bool {
		if amount < 0 {
			negative++
		}
		return amount > 0
	})
	boxes, narrow := widest(root.layOut(nil, 0, 0))
	summary := fmt.Sprintf("%d %s", root.total, measure.unit())
	if narrow > 0 {
		summary += fmt.Sprintf("; %d narrow frames are not drawn, but count in their callers", narrow)
	}
	if negative > 0 {
		summary += fmt.Sprintf("; %d stacks of negative weight are left out", negative)
	}
	if slices.ContainsFunc(boxes, box.isTooShort) {
		summary += "; violet frames, marked ~, took less time than their uncertainty"
	}
	rows := 1 + slices.MaxFunc(boxes, func(a, b box) int { return a.depth - b.depth }).depth

	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="%d" data-unit="%s">
<style>%s</style>
<rect id="paper" width="100%%" height="100%%"/>
<text id="heading" x="10" y="22">%s</text>
<text id="summary" x="10" y="40">%s</text>
<text id="detail" x="10" y="57"/>
<svg id="frames" x="0.8%%" y="%d" width="98.4%%">
`, headerHeight+rows*rowHeight+10, xmlText(measure.unit()), flameStyle,
		xmlText(heading(snapshot)), xmlText(summary), headerHeight)
	for _, b := range boxes {
		b.write(out, float64(max(root.total, 1)), measure.unit())
	}
	fmt.Fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flameScript)
	return out.Flush()
}

func heading(snapshot *result.Snapshot) string {
	const named = 3
	var names []string
	for _, event := range snapshot.Events[:min(len(snapshot.Events), named)] {
		names = append(names, event.Name)
	}
	if more := len(snapshot.Events) - named; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return strings.Join(names, ", ")
}

func (n *node) layOut(boxes []box, start int64, depth int) []box {
	boxes = append(boxes, box{n, start, depth})
	for _, child := range n.children {
		boxes = child.layOut(boxes, start, depth+1)
		start += child.total
	}
	return boxes
}

// widest keeps maxBoxes at most. No box is wider than its caller's, and among
// equals the shallower wins, so a box never loses its caller.
func widest(boxes []box) (kept []box, dropped int) {
	if len(boxes) <= maxBoxes {
		return boxes, 0
	}
	slices.SortStableFunc(boxes, func(a, b box) int { return cmp.Or(cmp.Compare(b.total, a.total), a.depth-b.depth) })
	return boxes[:maxBoxes], len(boxes) - maxBoxes
}

func (b box) isTooShort() bool { return b.total < b.uncertainty }

// write gives each box an svg element of its own, which clips the label.
func (b box) write(out io.Writer, all float64, unit string) {
	const narrowestLabelled = 2 // percent
	left, width, name := 100*float64(b.start)/all, 100*float64(b.total)/all, xmlText(b.name)
	label := ""
	if width >= narrowestLabelled {
		label = name
	}
	amount, fill := fmt.Sprint(b.total, " ", xmlText(unit)), colour(b.name)
	if b.isTooShort() {
		amount, fill = "~"+amount, "#d9cfe8"
	}
	if b.uncertainty > 0 {
		amount += fmt.Sprint(" +-", b.uncertainty)
	}
	fmt.Fprintf(out, `<svg x="%.4f%%" y="%d" width="%.4f%%" height="%d" data-start="%d" data-size="%d">`+
		`<title>%s (%s, %.2[3]f%%)</title>`+
		`<rect width="100%%" height="100%%" fill="%[9]s"/><text x="3" y="13">%s</text></svg>`+"\n",
		left, b.depth*rowHeight, width, rowHeight, b.start, b.total, name, amount, fill, label)
}

// colour is warm and the same for one name in every graph; marks are grey.
func colour(name string) string {
	if strings.HasPrefix(name, "[") {
		return "#ccc"
	}
	hash := crc32.ChecksumIEEE([]byte(name))
	return fmt.Sprintf("#%02x%02x%02x", 238+hash%18, 130+hash>>8%90, 70+hash>>16%50)
}

func xmlText(text string) string { return html.EscapeString(render.Escape(text)) }
