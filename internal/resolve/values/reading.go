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
	// fromRegisters holds the names of the values that %REGISTER gave.
	fromRegisters []string
}

// MoveToExit makes FUNC%return read there all but the parameters and locals,
// and reports whether any of them needs a probe inside the function.
func MoveToExit(entry, exit *Reading) (inPlace bool) {
	holdsAtExit := func(value fetch.Value) bool {
		var needs place.Needs
		needs.Add(value)
		isRegister := slices.Contains(entry.fromRegisters, value.Name)
		holds := isRegister || needs.Registers == 0
		inPlace = inPlace || isRegister || holds && usesFileAddress(value)
		return holds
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
	return inPlace
}

func usesFileAddress(value fetch.Value) bool {
	return slices.ContainsFunc(value.Expr, func(step fetch.Step) bool { return step.Op == fetch.Address }) ||
		slices.ContainsFunc(value.Members, usesFileAddress)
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
