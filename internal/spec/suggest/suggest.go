// Package suggest finds the names that a misspelt one may have meant.
package suggest

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
)

const (
	most    = 5
	longest = 1024
)

// Near returns the few candidates closest to typed, best first: those a few
// edits away, then those that contain it.
func Near(typed string, candidates iter.Seq[string]) []string {
	if len(typed) > longest {
		return nil
	}
	typed = strings.ToLower(typed)
	allowed := min(1+len(typed)/5, 3)
	scores := map[string]int{}
	for candidate := range candidates {
		folded := strings.ToLower(candidate)
		extra := len(folded) - len(typed)
		if max(extra, -extra) <= allowed {
			if edits := distance(typed, folded); edits <= allowed {
				scores[candidate] = edits
				continue
			}
		}
		if len(typed) > 2 && strings.Contains(folded, typed) {
			scores[candidate] = allowed + extra
		}
	}
	near := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[a], scores[b]), cmp.Compare(a, b))
	})
	return near[:min(len(near), most)]
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b string) int {
	rows := make([]int, 3*(len(b)+1))
	older, previous, row := rows[:len(b)+1], rows[len(b)+1:2*(len(b)+1)], rows[2*(len(b)+1):]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			changed := previous[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
