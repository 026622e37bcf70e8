package result

import (
	"slices"
	"time"

	"utrace/internal/escape"
	"utrace/internal/fetch"
)

// member returns nil if a struct has none of that name.
func (v *Value) member(name string) *Value {
	if i := slices.IndexFunc(v.Members, func(m Value) bool { return m.Name == name }); i >= 0 {
		return &v.Members[i]
	}
	return nil
}

// appendInterface writes nil, int(5), main.T{X=1}, or an error's type and text.
func (v *Value) appendInterface(out []byte) []byte {
	name, held := v.member("type"), v.member("value")
	if name.Kind != fetch.String {
		return name.AppendText(out)
	}
	if text := v.member("text"); text != nil && text.Format != fetch.Described {
		held = text
	}
	return AppendTyped(out, name.Text, held)
}

// AppendTyped writes a value after the name of its type or variant.
func AppendTyped(out, name []byte, v *Value) []byte {
	out = escape.Append(out, name)
	if v.Kind == fetch.Struct && v.Format == fetch.Plain && !v.Unavailable.IsSet() {
		return v.AppendText(out)
	}
	return append(v.AppendText(append(out, '(')), ')')
}

// TimeText is what %v prints for a time.Time in UTC. It is "" for any other
// value, and for a time of which a part is unavailable.
func (v *Value) TimeText() string {
	if v.Format != fetch.Time {
		return ""
	}
	wall, extension := v.member("wall"), v.member("ext")
	if wall == nil || extension == nil || wall.Unavailable.IsSet() || extension.Unavailable.IsSet() {
		return ""
	}
	// With a monotonic reading, wall has 33 bits of seconds since 1885. Without, ext has those since the year 1.
	const hasMonotonic, nanosecondBits = 1 << 63, 30
	year, seconds := 1, int64(extension.Bits)
	if wall.Bits&hasMonotonic != 0 {
		year, seconds = 1885, int64(wall.Bits&^hasMonotonic>>nanosecondBits)
	}
	epoch := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	return time.Unix(epoch+seconds, int64(wall.Bits&(1<<nanosecondBits-1))).UTC().String()
}
