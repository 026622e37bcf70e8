package values

import (
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"utrace/internal/binary"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// castType is what a cast names: a base type behind some pointers.
type castType struct {
	base     string
	pointers int
}

var qualifiers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(const|volatile|mut)\s+|\s*\b(const|volatile)$`)
})

// parseCastType takes stars after the name as in C, or before it as in Go and Rust.
func parseCastType(text string) (t castType) {
	for {
		t.base = qualifiers().ReplaceAllString(strings.TrimSpace(text), "")
		text = strings.TrimSuffix(t.base, "*")
		if text == t.base {
			text = strings.TrimPrefix(t.base, "*")
		}
		if text == t.base {
			return t
		}
		t.pointers++
	}
}

func (t castType) String() string {
	return strings.TrimSpace(t.base + " " + strings.Repeat("*", t.pointers))
}

// builtin returns the type of the base if that needs no debug info. It is Natural for void.
func (t castType) builtin(at Location) (spec.Type, bool) {
	switch {
	case t.base == "int" && at.Function != nil && at.Function.Go:
		return spec.Type{Kind: spec.Signed, Size: wordSize}, true
	case t.base == "char" && at.Compiler.file.ELF.Machine == elf.EM_AARCH64:
		return spec.Type{Kind: spec.Unsigned, Size: 1}, true
	}
	known, isScalar := spec.ScalarType(t.base)
	return known, isScalar || t.base == "void" && t.pointers > 0
}

func (e evaluator) cast(wanted spec.Value) (fetch.Value, error) {
	t := parseCastType(wanted.Identifier)
	source, err := e.integer(wanted.Operands[0])
	if err != nil {
		return fetch.Value{}, fmt.Errorf("%w; to see memory as another type, cast its address: *(TYPE *)&VALUE", err)
	}
	base, isBuiltin := t.builtin(e.at)
	if base.Kind == spec.Float && t.pointers == 0 {
		return fetch.Value{}, fmt.Errorf("%s: a probe cannot convert to a float; :f64 shows the bits as one", wanted.Text)
	}
	// Steps lead through the outer pointers, whose targets are known without debug info.
	word := source.Expr
	for len(wanted.Steps) > 0 && isElement(wanted.Steps[0]) && (t.pointers > 1 || t.pointers == 1 && base.Size > 0) {
		stride := t.stride(base)
		address, err := element(word, wanted.Steps[0], stride)
		if err != nil {
			return fetch.Value{}, fmt.Errorf("%s: %w", wanted.Text, err)
		}
		wanted.Steps = wanted.Steps[1:]
		if len(wanted.Steps) > 0 && wanted.Steps[0].Kind == spec.AddressOf {
			word, wanted.Steps = address, wanted.Steps[1:]
			continue
		}
		word, source.Class = address.Deref(int(stride)), ""
		t.pointers--
	}
	source.Expr = word
	switch {
	case isBuiltin && t.pointers == 0:
		return follow(operand{value: scalar(kindOf(base), base.Size, word)}, wanted)
	case isBuiltin && t.pointers == 1 && strings.HasSuffix(t.base, "char"):
		return follow(operand{value: fetch.Value{Kind: fetch.String, TypeName: t.String(), Expr: word}}, wanted)
	case !isBuiltin && t.pointers > 1:
		// The type is not needed, but a wrong one is an error all the same.
		_, err := e.castByDebugInfo(castType{t.base, 1}, fetch.Value{Expr: word}, spec.Value{Text: wanted.Text})
		if err != nil {
			return fetch.Value{}, err
		}
	case !isBuiltin:
		return e.castByDebugInfo(t, source, wanted)
	}
	pointer := fetch.Value{Kind: fetch.Hex, Size: wordSize, TypeName: t.String(), Stride: t.stride(base), Expr: word}
	return follow(operand{value: pointer}, wanted)
}

func (t castType) stride(base spec.Type) int64 {
	if t.pointers > 1 {
		return wordSize
	}
	return int64(base.Size)
}

func isElement(step spec.Step) bool { return step.Kind == spec.Dereference || step.Kind == spec.Index }

// castByDebugInfo takes the type from the probed file, or else from the traced program.
func (e evaluator) castByDebugInfo(t castType, source fetch.Value, wanted spec.Value) (fetch.Value, error) {
	own := e.at.Compiler
	value, err := own.cast(e.at, t, source, wanted)
	if program := own.Process.Program(); errors.Is(err, errNoType) && program != nil && program != own {
		inProgram, failure := program.cast(Location{Compiler: program}, t, source, wanted)
		if !errors.Is(failure, errNoType) {
			return inProgram, failure
		}
	}
	return value, err
}

var errNoType = errors.New("cannot cast")

func (c *Compiler) cast(at Location, t castType, source fetch.Value, wanted spec.Value) (fetch.Value, error) {
	data, err := c.file.DebugInfo(binary.OnNetwork)
	var target variable.Target
	if err == nil {
		target, err = c.frame(data, at.sourcePoint(data)).CastTo(t.base, t.pointers == 1)
	}
	if err != nil {
		return fetch.Value{}, fmt.Errorf("%w to %s: %w", errNoType, t, err)
	}
	found, err := target.Of(source, wanted)
	if err != nil {
		return fetch.Value{}, err
	}
	return retype(operand{value: found.Value, address: found.Address}, wanted)
}
