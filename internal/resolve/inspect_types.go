package resolve

import (
	"utrace/internal/dwarf/variable"
	"utrace/internal/spec"
)

// Layouts describes the types that a name means at the point's first copy. With
// the zero point, it looks in the whole file.
func (in *Inspector) Layouts(name string) ([]variable.Layout, error) {
	return inEach(in, func(r *pointResolver) ([]variable.Layout, error) {
		if in.point == (spec.Point{}) {
			return r.values.Layouts(nil, name)
		}
		matches, err := r.resolve(in.point)
		if err != nil {
			return nil, err
		}
		if len(matches[0].locations) == 0 {
			return r.values.Layouts(nil, name)
		}
		return r.values.Layouts(new(matches[0].locations[0].forValues()), name)
	})
}
