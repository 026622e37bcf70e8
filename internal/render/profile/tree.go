package profile

import (
	"slices"
	"strings"

	"utrace/internal/result"
)

// node is a path of names, with the measure of the samples that end there (own)
// and of all that pass through it.
type node struct {
	name       string
	own, total int64
	// uncertainty is that of the calls that end here, if the measure is time.
	uncertainty int64
	// children are sorted by name.
	children []*node
}

func (n *node) child(name string) *node {
	i, found := slices.BinarySearchFunc(n.children, name, func(c *node, name string) int {
		return strings.Compare(c.name, name)
	})
	if !found {
		n.children = slices.Insert(n.children, i, &node{name: name})
	}
	return n.children[i]
}

// treeOf merges the samples whose measure passes keep.
func treeOf(snapshot *result.Snapshot, measure Measure, keep func(amount int64) bool) *node {
	root := &node{name: "all"}
	var path []string
	for _, s := range samplesOf(snapshot) {
		amount := measure.of(&s)
		if !keep(amount) {
			continue
		}
		n := root
		path = s.appendPath(path[:0], len(snapshot.Events) > 1 && !measure.nests(&s))
		for _, name := range path {
			n.total += amount
			n = n.child(name)
		}
		n.total += amount
		n.own += amount
		if measure.Latency && measure.Value == "" {
			n.uncertainty += s.uncertainty
		}
	}
	return root
}
