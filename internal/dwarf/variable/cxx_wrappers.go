package variable

import (
	"slices"
	"strconv"
	"strings"
)

// cxxPointer is the address that a unique_ptr or a shared_ptr holds.
func (f *Frame) cxxPointer(o instance, t dataType) (instance, bool) {
	if o.isAddress {
		return o, false
	}
	var pointer instance
	switch stdName(t) {
	case "shared_ptr":
		pointer, _ = f.part(o, "_M_ptr|__ptr_")
	case "unique_ptr":
		pointer, _ = f.part(o, "__ptr_")
		pointer = f.firstOfPair(pointer)
		// libstdc++ keeps a tuple, in which the deleter has a member of the same name.
		tuple, _ := f.part(o, "_M_t")
		if inner, ok := f.part(tuple, "_M_t"); ok {
			tuple = inner
		}
		for _, c := range f.candidates(tuple, "_M_head_impl") {
			if len(c.way) > 0 && strings.HasPrefix(typeOf(c.way[len(c.way)-1]).Name(), "_Head_base<0") {
				pointer = c.instance
			}
		}
	}
	return instance{dataType: typeOf(pointer.bare().Entry), at: pointer.at, isAddress: true}, pointer.bare().isPointer()
}

func (f *Frame) cxxChoice(o instance, t dataType) (choice, bool) {
	switch stdName(t) {
	case "optional":
		return f.stdOptional(o, t)
	case "variant":
		return f.stdVariant(o, t)
	}
	return choice{}, false
}

func (f *Frame) stdOptional(o instance, t dataType) (choice, bool) {
	engaged, hasFlag := f.part(o, "__engaged_")
	value, hasValue := f.part(o, "__val_")
	if !hasFlag {
		engaged, hasFlag = f.part(o, "_M_payload", "_M_engaged")
		value, hasValue = f.part(o, "_M_payload", "_M_payload", "_M_value")
	}
	c := choice{of: t, isOptional: true}
	c.alternatives = []alternative{{name: "nullopt"}, {name: "optional", tag: 1, payload: &value}}
	c.setTag(engaged)
	return c, hasFlag && hasValue
}

// stdVariant walks the nested unions that have one alternative each.
func (f *Frame) stdVariant(o instance, t dataType) (choice, bool) {
	const most = 256
	if inner, ok := f.part(o, "__impl_|__impl"); ok {
		o = inner
	}
	tag, hasTag := f.part(o, "_M_index|__index")
	c := choice{of: t}
	rest, _ := f.part(o, "_M_u|__data")
	for len(c.alternatives) < most {
		head, ok := f.part(rest, "_M_first|__head")
		if !ok {
			break
		}
		value, ok := f.part(head, "__value")
		if !ok {
			// libstdc++ may keep mere bytes, and names their type in its wrapper's.
			value, ok = f.part(head, "_M_storage")
			value.dataType = f.complete(head.bare()).typeArgument(0)
		}
		if !ok || !value.Exists() {
			return c, false
		}
		a := alternative{name: shortName(value.dataType), tag: uint64(len(c.alternatives)), payload: &value}
		if a.name == "monostate" {
			a.payload = nil
		}
		if slices.Contains(c.names(), a.name) {
			a.name += "_" + strconv.Itoa(len(c.alternatives))
		}
		c.alternatives = append(c.alternatives, a)
		rest, _ = f.part(rest, "_M_rest|__tail")
	}
	c.alternatives = append(c.alternatives, alternative{name: "valueless", tag: ^uint64(0)})
	c.setTag(tag)
	return c, hasTag && len(c.alternatives) > 1
}

// shortName makes a word of a type's name, the same for gcc and clang.
func shortName(t dataType) string {
	t = t.bare()
	name, _, _ := strings.Cut(t.Name(), "<")
	switch {
	case t.isPointer():
		return "pointer"
	case stdName(t) == "basic_string" || stdName(t) == "basic_string_view":
		return strings.TrimPrefix(name, "basic_")
	}
	words := strings.Fields(name)
	if len(words) > 1 && (slices.Contains(words, "long") || slices.Contains(words, "short")) {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "int" })
	}
	if i := slices.Index(words, "unsigned"); i > 0 {
		words = slices.Insert(slices.Delete(words, i, i+1), 0, "unsigned")
	}
	if len(words) == 0 {
		return "unnamed"
	}
	return strings.Join(words, "_")
}
