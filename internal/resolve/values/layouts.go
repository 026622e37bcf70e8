package values

import (
	"errors"

	"utrace/internal/binary"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/variable"
)

// Layouts describes the types that a name means at a location, or with nil, anywhere in the file.
func (c *Compiler) Layouts(at *Location, name string) ([]variable.Layout, error) {
	data, err := c.file.DebugInfo(binary.OnNetwork)
	if err != nil {
		return nil, err
	}
	var point debuginfo.Point
	if at != nil {
		point = at.sourcePoint(data)
	}
	layouts, err := c.frame(data, point).Layouts(name)
	if err != nil {
		return nil, errors.Join(data.Err(), err)
	}
	return layouts, nil
}
