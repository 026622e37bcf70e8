package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// durationFlag takes a bare number too, if it has a unit for that.
type durationFlag struct {
	value    *time.Duration
	bareUnit string
}

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d.value == 0 {
		return "0"
	}
	return d.value.String()
}

func (d *durationFlag) Set(text string) (err error) {
	if *d.value, err = time.ParseDuration(text); err != nil {
		*d.value, err = time.ParseDuration(text + d.bareUnit)
	}
	if err != nil || *d.value <= 0 {
		return errors.New("expected a time above 0 with its unit, such as 10s, 500ms or 20us")
	}
	return nil
}

// sizeFlag takes a number with K, M or G after it, in powers of 1024.
type sizeFlag struct {
	value *int
	limit int
}

func (s *sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string { return formatSize(*s.value) }

func (s *sizeFlag) Set(text string) error {
	digits := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	shift := 0
	if i := strings.IndexAny(digits, "KMG"); i >= 0 && i == len(digits)-1 {
		digits, shift = digits[:i], 10*(1+strings.IndexByte("KMG", digits[i]))
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n < 1 || n > s.limit>>shift {
		return fmt.Errorf("expected a whole number from 1 to %s", formatSize(s.limit))
	}
	*s.value = n << shift
	return nil
}

func formatSize(n int) string {
	suffix := ""
	for _, unit := range "KMG" {
		if n != 0 && n%1024 == 0 {
			n, suffix = n/1024, string(unit)
		}
	}
	return strconv.Itoa(n) + suffix
}

// percentFlag takes a number with or without its % sign.
type percentFlag float64

func (p *percentFlag) Type() string { return "percent" }

func (p *percentFlag) String() string { return fmt.Sprint(float64(*p)) }

func (p *percentFlag) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || n <= 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return errors.New("expected a percentage above 0")
	}
	*p = percentFlag(n)
	return nil
}

// pidsFlag takes commas or white space between the ids, as pgrep and pidof print them.
type pidsFlag []int

func (p *pidsFlag) Type() string { return "pids" }

func (p *pidsFlag) String() string { return strings.Trim(fmt.Sprint([]int(*p)), "[]") }

func (p *pidsFlag) Set(text string) error {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return errors.New("expected a process id")
	}
	for _, word := range words {
		pid, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return fmt.Errorf("expected a process id, such as pgrep prints, not %q", word)
		}
		*p = append(*p, int(pid))
	}
	return nil
}
