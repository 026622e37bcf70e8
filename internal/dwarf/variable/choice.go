package variable

import (
	"fmt"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// choice is a value that is one of several alternatives, as a tag says: a Rust
// enum with data, or C++'s optional and variant.
type choice struct {
	of           dataType
	alternatives []alternative
	// tag is nil if there is only one alternative.
	tag     fetch.Expr
	missing error
	// isOptional is set if there are two alternatives, and one stands for none.
	isOptional bool
}

// alternative is one variant of a choice.
type alternative struct {
	name string
	// tag selects it, unless it is the default, which any other tag does.
	tag       uint64
	isDefault bool
	// payload is nil if it has no data. Its place holds only while it is active.
	payload *instance
}

func (f *Frame) choice(o instance, t dataType) (choice, bool) {
	if !t.isRecord() || o.isAddress {
		return choice{}, false
	}
	if c, ok := f.rustEnum(o, t); ok {
		return c, true
	}
	return f.cxxChoice(o, t)
}

// held returns what a wrapper holds: an optional's value, or a smart pointer's address.
func (f *Frame) held(o instance) (instance, bool) {
	t := f.complete(o.bare())
	if c, ok := f.choice(o, t); ok {
		i := slices.IndexFunc(c.alternatives, func(a alternative) bool { return a.payload != nil })
		if !c.isOptional || i < 0 {
			return o, false
		}
		return c.payloadOf(i), true
	}
	if value, ok := f.rustCounted(o, t); ok {
		return value, true
	}
	return f.cxxPointer(o, t)
}

// setTag reads a tag, which may be as small as one bit of a bit-field.
func (c *choice) setTag(tag instance) {
	bits := 8 * tag.bare().size()
	if tag.width != 0 {
		bits = tag.width
	}
	if bits <= 0 || bits > 64 {
		c.missing = reason.UnsupportedType.Because("its tag is wider than 64 bits")
		return
	}
	word, err := tag.at.read(bits)
	c.tag, c.missing = extend(word, bits, false), err
	for i := range c.alternatives {
		c.alternatives[i].tag &= ^uint64(0) >> (64 - bits)
	}
}

// index yields the number of the active alternative, or one past the last.
func (c choice) index() fetch.Expr {
	otherwise, isOwnIndex := len(c.alternatives), true
	for i, a := range c.alternatives {
		if a.isDefault {
			otherwise = i
		}
		isOwnIndex = isOwnIndex && !a.isDefault && a.tag == uint64(i)
	}
	switch {
	case c.tag == nil:
		return fetch.Constant(0)
	case isOwnIndex:
		return c.tag
	}
	return fetch.Sharing(c.tag, func(tag fetch.Expr) fetch.Expr {
		index := fetch.Constant(int64(otherwise))
		for i, a := range c.alternatives {
			if !a.isDefault {
				differs := tag.Combine(fetch.Xor, fetch.Constant(int64(a.tag)))
				index = fetch.Choose(differs, index, fetch.Constant(int64(i)))
			}
		}
		return index
	})
}

func (c choice) isActive(i int) fetch.Expr {
	if a := c.alternatives[i]; c.tag != nil && !a.isDefault {
		return c.tag.Combine(fetch.Equal, fetch.Constant(int64(a.tag)))
	}
	return c.index().Combine(fetch.Equal, fetch.Constant(int64(i)))
}

// payloadOf is unavailable at a hit where another alternative is active.
func (c choice) payloadOf(i int) instance {
	payload := *c.alternatives[i].payload
	if c.missing != nil {
		payload.at = nowhere(c.missing)
	} else {
		payload.at = payload.at.provided(c.isActive(i), fetch.OtherVariant)
	}
	return payload
}

func (c choice) names() []string {
	names := make([]string, len(c.alternatives))
	for i, a := range c.alternatives {
		names[i] = a.name
	}
	return names
}

func (c choice) has(name string) bool { return slices.Contains(c.names(), name) }

func (c choice) byName(name string) (instance, error) {
	return c.byIndex(int64(slices.Index(c.names(), name)))
}

func (c choice) byIndex(i int64) (instance, error) {
	switch {
	case i < 0 || i >= int64(len(c.alternatives)):
		return instance{}, fmt.Errorf("%s has no variant with index %d", c.of.name(), i)
	case c.alternatives[i].payload == nil:
		return instance{}, fmt.Errorf("%s holds no data; test for it with == %[1]s", c.alternatives[i].name)
	}
	return c.payloadOf(int(i)), nil
}

// choose gives each alternative an equal share of the leaves that are left, or
// what those before it did not need.
func (r *renderer) choose(v fetch.Value, c choice, depth int) fetch.Value {
	r.leaves--
	if c.missing != nil {
		return missing(v, c.missing)
	}
	v.Kind = fetch.Choice
	v = withExpr(v)(c.index(), nil)
	if v.Unavailable.IsSet() {
		return v
	}
	withData := 0
	for _, a := range c.alternatives {
		if a.payload != nil {
			withData++
		}
	}
	r.leaves -= len(v.Expr) / stepsPerLeaf
	for i, a := range c.alternatives {
		member := fetch.Value{Name: a.name, Kind: fetch.Nothing}
		switch {
		case a.payload == nil:
		case r.leaves <= 0:
			member.Kind, member.Cut = fetch.Struct, true
		default:
			share := max(1, r.leaves/withData)
			own := renderer{r.Frame, share}
			member = own.render(a.name, *a.payload, depth)
			r.leaves -= share - own.leaves
			withData--
		}
		if c.isOptional && a.payload != nil {
			v.NonNil = c.isActive(i)
		}
		v.Members = append(v.Members, member)
	}
	return v
}
