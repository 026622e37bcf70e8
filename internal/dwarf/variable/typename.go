package variable

import (
	"cmp"
	"debug/dwarf"
	"strconv"
	"strings"

	"utrace/internal/dwarf/debuginfo"
)

// name spells a type as its language does.
func (t dataType) name() string {
	budget := 4 * maxTypeDepth
	return t.declare("", &budget)
}

// declare wraps a C declarator, such as "*" or "[4]", in t.
func (t dataType) declare(declarator string, budget *int) string {
	*budget--
	if *budget < 0 {
		return "..."
	}
	if name := t.ownName(); name != "" {
		if declarator == "" || declarator[0] == '[' {
			return name + declarator
		}
		return name + " " + declarator
	}
	target := typeOf(t.Entry)
	switch t.Tag() {
	case dwarf.TagPointerType, dwarf.TagPtrToMemberType:
		return target.declare("*"+declarator, budget)
	case dwarf.TagReferenceType:
		return target.declare("&"+declarator, budget)
	case dwarf.TagRvalueReferenceType:
		return target.declare("&&"+declarator, budget)
	case dwarf.TagConstType:
		return target.qualify("const", declarator, budget)
	case dwarf.TagVolatileType:
		return target.qualify("volatile", declarator, budget)
	case dwarf.TagAtomicType:
		return target.qualify("_Atomic", declarator, budget)
	case dwarf.TagArrayType:
		return t.declareArray(declarator, budget)
	case dwarf.TagSubroutineType:
		return target.declare(bracket(declarator)+"("+t.parameterList(budget)+")", budget)
	}
	return target.declare(declarator, budget)
}

func (t dataType) ownName() string {
	keyword := map[dwarf.Tag]string{
		dwarf.TagStructType: "struct", dwarf.TagClassType: "class",
		dwarf.TagUnionType: "union", dwarf.TagEnumerationType: "enum",
	}[t.Tag()]
	name, language := t.Name(), debuginfo.LanguageOf(t.Entry)
	switch {
	case !t.Exists():
		return "void"
	case keyword != "" && (name == "" || language == debuginfo.C || language == debuginfo.Unknown):
		return keyword + " " + cmp.Or(debuginfo.QualifiedName(t.Entry), "{...}")
	case name == "" && t.Tag() == dwarf.TagStringType:
		return "character"
	case keyword != "" || t.Tag() == dwarf.TagTypedef:
		return debuginfo.QualifiedName(t.Entry)
	}
	return name
}

func (t dataType) qualify(qualifier, declarator string, budget *int) string {
	if t.Tag() == dwarf.TagPointerType || t.Tag() == dwarf.TagRestrictType || t.isReference() {
		return t.declare(strings.TrimSuffix(qualifier+" "+declarator, " "), budget)
	}
	// gcc qualifies both an array and its elements.
	return qualifier + " " + strings.TrimPrefix(t.declare(declarator, budget), qualifier+" ")
}

func (t dataType) declareArray(declarator string, budget *int) string {
	count := ""
	if t.count() >= 0 {
		count = strconv.FormatInt(t.count(), 10)
	}
	if debuginfo.LanguageOf(t.Entry) == debuginfo.Rust {
		return "[" + t.element().declare("", budget) + "; " + count + "]" + declarator
	}
	return t.element().declare(bracket(declarator)+"["+count+"]", budget)
}

func bracket(declarator string) string {
	if strings.HasPrefix(declarator, "*") || strings.HasPrefix(declarator, "&") {
		return "(" + declarator + ")"
	}
	return declarator
}

func (t dataType) parameterList(budget *int) string {
	var parameters []string
	for child := range t.Children() {
		if child.Tag() == dwarf.TagUnspecifiedParameters || *budget < 0 {
			parameters = append(parameters, "...")
			break
		}
		parameters = append(parameters, typeOf(child).declare("", budget))
	}
	return strings.Join(parameters, ", ")
}

// pointerName spells the type of a pointer to t.
func (t dataType) pointerName() string {
	budget := 4 * maxTypeDepth
	return t.declare("*", &budget)
}
