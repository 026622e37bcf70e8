package sdt

import (
	"errors"
	"strconv"
	"strings"

	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
)

// armOperand reads a register, a constant, or [BASE[, OFFSET[, EXTENSION]]].
func (c *Compiler) armOperand(text string) (location, error) {
	inner, inMemory := strings.CutPrefix(text, "[")
	if !inMemory {
		expr, err := c.armScalar(text)
		return location{expr: expr}, err
	}
	inner, closed := strings.CutSuffix(inner, "]")
	parts := strings.Split(inner, ",")
	if !closed || len(parts) > 3 {
		return location{}, errSyntax
	}
	base, err := c.register(parts[0])
	if err != nil || len(parts) == 1 {
		return location{base, true}, err
	}
	offset, err := c.armScalar(strings.TrimSpace(parts[1]))
	if err == nil && len(parts) == 3 {
		offset, err = armExtend(offset, parts[2])
	}
	return location{add(base, offset), true}, err
}

// armScalar reads a register, or [#][:RELOCATION:]DISPLACEMENT.
func (c *Compiler) armScalar(text string) (fetch.Expr, error) {
	if expr, err := c.register(text); err == nil || errors.Is(err, isa.ErrVectorRegister) {
		return expr, err
	}
	text = strings.TrimPrefix(text, "#")
	var modifier string
	if rest, ok := strings.CutPrefix(text, ":"); ok {
		modifier, text, _ = strings.Cut(rest, ":")
	}
	d, err := parseDisplacement(text)
	if err != nil {
		return nil, err
	}
	d.modifier = strings.ToLower(modifier)
	return c.value(d)
}

// armExtend applies "lsl 3" or "sxtw #2" to an index register.
func armExtend(index fetch.Expr, extension string) (fetch.Expr, error) {
	name, amount, shifted := strings.Cut(strings.TrimSpace(extension), " ")
	switch name {
	case "sxtw":
		index = index.Then(fetch.SignExtend, 32)
	case "lsl", "uxtw", "sxtx":
	default:
		return nil, errSyntax
	}
	if !shifted {
		return index, nil
	}
	bits, err := strconv.ParseUint(strings.TrimLeft(amount, " #"), 10, 3)
	if err != nil {
		return nil, errSyntax
	}
	return index.Combine(fetch.ShiftLeft, fetch.Constant(int64(bits))), nil
}
