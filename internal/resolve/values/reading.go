package values

import (
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

// Reading is what one site fetches.
type Reading struct {
	Values      []fetch.Value
	Comparisons []fetch.Comparison
	// ForEntry are the words that an exit needs its entry to save.
	ForEntry []fetch.Expr
	// inPlace is set if a value names a register of the function's return.
	inPlace bool
	// fromRegisters holds the names of the values that %REGISTER gave.
	fromRegisters []string
}

// MoveToExit makes FUNC%return read there all but the parameters and locals.
func MoveToExit(entry, exit *Reading) {
	holdsAtExit := func(value fetch.Value) bool {
		var needs place.Needs
		needs.Add(value)
		isRegister := slices.Contains(entry.fromRegisters, value.Name)
		exit.inPlace = exit.inPlace || isRegister
		return isRegister || needs.Registers == 0
	}
	var early, late Reading
	for _, value := range entry.Values {
		if holdsAtExit(value) {
			late.Values = append(late.Values, value)
		} else {
			early.Values = append(early.Values, value)
		}
	}
	for _, comparison := range entry.Comparisons {
		if holdsAtExit(comparison.Value) {
			late.Comparisons = append(late.Comparisons, comparison)
		} else {
			early.Comparisons = append(early.Comparisons, comparison)
		}
	}
	*entry = early
	exit.Join(late)
}

// NeedsFunction reports whether an exit must be probed inside the function, since
// it reads a register, or finds the file by the program counter.
func (r *Reading) NeedsFunction() bool {
	usesAddress := func(value fetch.Value) bool { return value.Uses(fetch.Address) }
	return r.inPlace || slices.ContainsFunc(r.Values, usesAddress) ||
		slices.ContainsFunc(r.Comparisons, func(c fetch.Comparison) bool { return usesAddress(c.Value) })
}

// Saving returns an entry's reading with the words that exit needs as its last
// values, so that its probe is placed where they hold.
func (r *Reading) Saving(exit Reading) Reading {
	entry := *r
	entry.Values = slices.Clip(r.Values)
	for _, word := range exit.ForEntry {
		entry.Values = append(entry.Values, fetch.Value{Expr: word})
	}
	return entry
}

// SplitSaved takes those words off the placed values again. One that the
// placing has lost fails at each hit.
func SplitSaved(placed []fetch.Value, exit Reading) (shown []fetch.Value, saved []fetch.Expr) {
	count := len(placed) - len(exit.ForEntry)
	for _, word := range placed[count:] {
		if word.Unavailable.IsSet() {
			word.Expr = fetch.Constant(0).Provided(fetch.Constant(0), fetch.BeganUnseen)
		}
		saved = append(saved, word.Expr)
	}
	return placed[:count], saved
}

// show adds the values that are not there yet, as a set may repeat a named one.
func (r *Reading) show(values []fetch.Value) {
	for _, value := range values {
		if !slices.ContainsFunc(r.Values, func(v fetch.Value) bool { return v.Name == value.Name }) {
			r.Values = append(r.Values, value)
		}
	}
}

// Join adds what other fetches.
func (r *Reading) Join(other Reading) {
	r.Values, r.Comparisons = append(r.Values, other.Values...), append(r.Comparisons, other.Comparisons...)
}

// Lost makes every value unavailable.
func (r *Reading) Lost(text string) Reading {
	why := reason.Overwritten.Because(text)
	for i, value := range r.Values {
		r.Values[i] = fetch.Value{Name: value.Name, Unavailable: why}
	}
	for i, comparison := range r.Comparisons {
		r.Comparisons[i].Value = fetch.Value{Name: comparison.Value.Name, Unavailable: why}
	}
	return *r
}

// IsEmpty reports whether nothing is fetched.
func (r *Reading) IsEmpty() bool { return len(r.Values)+len(r.Comparisons) == 0 }

// Needs is the state of the program that the values are read from.
func (r *Reading) Needs() place.Needs {
	var needs place.Needs
	needs.Add(r.Values...)
	for _, comparison := range r.Comparisons {
		needs.Add(comparison.Value)
	}
	return needs
}
