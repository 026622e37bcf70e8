package sdt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/fetch"
)

// x86Operand reads AT&T syntax: $CONSTANT, %REGISTER, or
// [%fs:][DISPLACEMENT][(BASE[,INDEX[,SCALE]])].
func (c *Compiler) x86Operand(text string) (location, error) {
	if constant, ok := strings.CutPrefix(text, "$"); ok {
		d, err := parseDisplacement(constant)
		if err != nil {
			return location{}, err
		}
		expr, err := c.value(d)
		return location{expr: expr}, err
	}
	if text, ok := strings.CutPrefix(text, "%fs:"); ok {
		address, err := c.x86Address(text)
		return location{add(fetch.Expr{{Op: fetch.ThreadPointer}}, address), true}, err
	}
	if strings.HasPrefix(text, "%") {
		if segment, _, found := strings.Cut(text, ":"); found {
			return location{}, fmt.Errorf("a probe cannot read the base of %s", segment)
		}
		expr, err := c.register(text)
		return location{expr: expr}, err
	}
	// Rust's asm! names registers without the % unless told otherwise.
	if expr, err := c.register(text); err == nil {
		if _, isSymbol := c.symbols()[text]; !isSymbol {
			return location{expr: expr}, nil
		}
	}
	address, err := c.x86Address(text)
	return location{address, true}, err
}

func (c *Compiler) x86Address(text string) (fetch.Expr, error) {
	var registers string
	open := strings.LastIndexByte(text, '(')
	if open >= 0 && strings.HasSuffix(text, ")") && strings.ContainsAny(text[open:], "%,") {
		text, registers = text[:open], text[open+1:len(text)-1]
	}
	var d displacement
	var err error
	if text != "" || registers == "" {
		if d, err = parseDisplacement(text); err != nil {
			return nil, err
		}
	}
	if registers == "%rip" && d.symbol == "" {
		return nil, errors.New("a number relative to %rip names no address")
	}
	if registers == "" || registers == "%rip" {
		return c.value(d)
	}
	sum, err := c.x86Registers(strings.Split(registers, ","))
	if err != nil || d == (displacement{}) {
		return sum, err
	}
	offset, err := c.value(d)
	return add(sum, offset), err
}

// x86Registers computes BASE + INDEX * SCALE.
func (c *Compiler) x86Registers(parts []string) (base fetch.Expr, err error) {
	if len(parts) > 3 {
		return nil, errSyntax
	}
	if len(parts) == 1 || strings.TrimSpace(parts[0]) != "" {
		base, err = c.register(parts[0])
		if err != nil || len(parts) == 1 {
			return base, err
		}
	}
	index, err := c.register(parts[1])
	if err != nil {
		return nil, err
	}
	if len(parts) == 3 {
		scale, _ := strconv.Atoi(strings.TrimSpace(parts[2]))
		if scale != 1 && scale != 2 && scale != 4 && scale != 8 {
			return nil, errSyntax
		}
		index = index.Combine(fetch.Multiply, fetch.Constant(int64(scale)))
	}
	return add(base, index), nil
}
