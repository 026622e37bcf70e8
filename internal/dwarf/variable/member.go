package variable

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

const (
	attrGoEmbedded dwarf.Attr = 0x2903
	// maxBases is deeper than the standard libraries derive their classes.
	maxBases = 16
)

// candidate is a member that has the name sought.
type candidate struct {
	instance
	entry dwarfdata.Entry
	// way is the base classes or embedded structs that lead to it, outermost first.
	way []dwarfdata.Entry
}

// candidates returns the members that name can mean in o. A record's own member
// hides those of its bases and of the structs that it embeds.
func (f *Frame) candidates(o instance, name string) []candidate {
	budget := 1 << 12
	var all []candidate
	var search func(o instance, way []dwarfdata.Entry)
	search = func(o instance, way []dwarfdata.Entry) {
		t := f.complete(o.bare())
		budget--
		if !t.isRecord() || len(way) > maxBases || budget < 0 {
			return
		}
		if member, entry := f.ownMember(o, t, name, 0); entry.Exists() {
			all = append(all, candidate{member, entry, way})
			return
		}
		for field := range t.fields() {
			if field.Tag() == dwarf.TagInheritance || field.Flag(attrGoEmbedded) {
				search(f.through(f.field(o, field)), append(slices.Clip(way), field))
			}
		}
	}
	search(o, nil)
	var distinct []candidate
	for _, c := range all {
		isHidden := slices.ContainsFunc(all, func(other candidate) bool { return f.hides(other, c) })
		if !isHidden && !slices.ContainsFunc(distinct, c.isSame) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

// ownMember looks in t and its unnamed members. A base class goes by the name of its type.
func (f *Frame) ownMember(o instance, t dataType, name string, depth int) (instance, dwarfdata.Entry) {
	for child := range t.Children() {
		switch tag := child.Tag(); {
		case tag == dwarf.TagInheritance:
			if base, _, _ := strings.Cut(typeOf(child).bare().Name(), "<"); base == name {
				return f.field(o, child), child
			}
		case tag != dwarf.TagMember && tag != dwarf.TagVariable:
		case child.HasName("") && depth < maxNesting:
			unnamed := f.field(o, child)
			if member, entry := f.ownMember(unnamed, unnamed.bare(), name, depth+1); entry.Exists() {
				return member, entry
			}
		// gcc names what a lambda captures with two underscores.
		case !child.HasName(name) && (!t.HasName("") || !child.HasName("__"+name)):
		case child.Flag(dwarf.AttrDeclaration):
			return f.object(Variable{entry: f.definitionOf(child), isGlobal: true}), child
		default:
			return f.field(o, child), child
		}
	}
	return o, dwarfdata.Entry{}
}

// shared returns the end of the way from its last virtual base on, or nil.
func (c candidate) shared() []dwarfdata.Entry {
	way := append(slices.Clip(c.way), c.entry)
	for i, field := range slices.Backward(way) {
		if field.Flag(dwarf.AttrVirtuality) {
			return way[i:]
		}
	}
	return nil
}

// isSame reports whether two ways lead to one static member, or into one virtual base.
func (c candidate) isSame(other candidate) bool {
	if c.entry.Flag(dwarf.AttrDeclaration) {
		return c.entry == other.entry
	}
	ours, theirs := c.shared(), other.shared()
	return ours != nil && theirs != nil && typeOf(ours[0]).name() == typeOf(theirs[0]).name() &&
		slices.Equal(ours[1:], theirs[1:])
}

// hides reports whether a takes precedence: in Go by being less deeply embedded,
// in C++ by belonging to a class that derives from the virtual base that has b.
func (f *Frame) hides(a, b candidate) bool {
	if len(a.way) == 0 || a.way[0].Flag(attrGoEmbedded) {
		return len(a.way) < len(b.way)
	}
	shared := b.shared()
	return shared != nil && f.hasVirtualBase(typeOf(a.way[len(a.way)-1]), typeOf(shared[0]).name(), 0) &&
		a.entry.Tag() != dwarf.TagInheritance
}

func (f *Frame) hasVirtualBase(t dataType, name string, depth int) bool {
	for field := range f.complete(t.bare()).fields() {
		if field.Tag() != dwarf.TagInheritance || depth > maxNesting {
			continue
		}
		if field.Flag(dwarf.AttrVirtuality) && typeOf(field).name() == name ||
			f.hasVirtualBase(typeOf(field), name, depth+1) {
			return true
		}
	}
	return false
}

// findMember is an error if the name is ambiguous.
func (f *Frame) findMember(o instance, name string) (member instance, found bool, err error) {
	candidates := f.candidates(o, name)
	switch len(candidates) {
	case 0:
		return o, false, nil
	case 1:
		return candidates[0].instance, true, nil
	}
	var paths []string
	for _, c := range candidates {
		path := ""
		for _, field := range c.way {
			step := field.Name()
			if step == "" {
				step, _, _ = strings.Cut(typeOf(field).bare().Name(), "<")
			}
			path += step + "."
		}
		paths = append(paths, path+name)
	}
	return o, false, fmt.Errorf("%s is ambiguous in %s; write %s", name, o.name(), strings.Join(paths, " or "))
}

// part follows a path into a library's type. Each name may have alternatives,
// parted by "|", for the library's versions.
func (f *Frame) part(o instance, path ...string) (instance, bool) {
	for _, names := range path {
		found := false
		for name := range strings.SplitSeq(names, "|") {
			if !found {
				o, found, _ = f.findMember(o, name) // an ambiguous one is not found
			}
		}
		if !found {
			return instance{at: nowhere(optimizedOut)}, false
		}
	}
	return o, true
}

func (f *Frame) field(o instance, field dwarfdata.Entry) instance {
	offset, width := fieldBits(field)
	member := instance{dataType: typeOf(field), at: o.at, width: width}
	// A virtual base lies wherever the object's table says.
	if computed := field.Attr(dwarf.AttrDataMemberLoc); computed.IsBlock() {
		address, err := o.at.address(0)
		if err != nil {
			member.at = nowhere(err)
			return member
		}
		member.at = f.compile(field.Unit, computed.Bytes, term{expr: address})
	}
	member.at = member.at.from(offset)
	return member
}

// namedInstance is a member as it is shown.
type namedInstance struct {
	name string
	instance
}

// members lists a record's own members with those of its unnamed parts. A base
// class is a member with the name of its type.
func (f *Frame) members(o instance, t dataType, depth int) []namedInstance {
	var members []namedInstance
	for field := range t.fields() {
		member := f.field(o, field)
		switch inner := member.bare(); {
		case len(members) > fetch.MaxLeaves:
			return members
		case field.Flag(dwarf.AttrArtificial):
		case field.Tag() == dwarf.TagInheritance:
			members = append(members, namedInstance{inner.Name(), member})
		case field.Name() != "":
			members = append(members, namedInstance{field.Name(), member})
		case inner.isRecord() && depth < maxNesting:
			members = append(members, f.members(member, inner, depth+1)...)
		}
	}
	return members
}
