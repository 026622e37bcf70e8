package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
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

// timeUnits gives each unit by its spellings.
var timeUnits = map[string]time.Duration{
	"ns nsec nanosecond": time.Nanosecond, "us µs μs usec microsecond": time.Microsecond,
	"ms msec millisecond": time.Millisecond, "s sec second": time.Second, "m min minute": time.Minute,
	"h hr hour": time.Hour, "d day": 24 * time.Hour, "w week": 7 * 24 * time.Hour,
}

func (d *durationFlag) Set(text string) error {
	if strings.Contains(text, ",") {
		return errors.New("expected a time without commas, such as 1.5s or 1500ms")
	}
	malformed := errors.New("expected a time above 0 with its unit, such as 10s, 500ms, 20us or 1h30m")
	term := regexp.MustCompile(`([0-9.]+)\s*(\pL*)`)
	if strings.Trim(term.ReplaceAllString(text, ""), " +\t\r\n") != "" {
		return malformed
	}
	var total float64
	for _, parts := range term.FindAllStringSubmatch(strings.ToLower(text), -1) {
		number, err := strconv.ParseFloat(parts[1], 64)
		unit := timeUnit(cmp.Or(parts[2], d.bareUnit))
		if err != nil || unit == 0 {
			return malformed
		}
		total += math.Round(number * float64(unit))
	}
	switch {
	case total < 1:
		return malformed
	case total >= math.MaxInt64:
		return errors.New("expected a time of at most 292 years")
	}
	*d.value = time.Duration(total)
	return nil
}

// timeUnit is 0 for an unknown name.
func timeUnit(name string) time.Duration {
	for spellings, unit := range timeUnits {
		for spelling := range strings.FieldsSeq(spellings) {
			if name == spelling || len(spelling) > 1 && name == spelling+"s" {
				return unit
			}
		}
	}
	return 0
}

// sizeFlag takes a number with K, M or G after it, in powers of 1024.
type sizeFlag struct {
	value *int
	limit int
}

func (s *sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string { return formatSize(*s.value) }

func (s *sizeFlag) Set(text string) error {
	digits := strings.NewReplacer(" ", "", "_", "").Replace(strings.ToUpper(strings.TrimSpace(text)))
	if regexp.MustCompile(`^\d{1,3}(,\d{3})+$`).MatchString(digits) {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	digits = strings.TrimSuffix(strings.TrimSuffix(digits, "B"), "I")
	shift := 0
	if i := strings.IndexAny(digits, "KMG"); i >= 0 && i == len(digits)-1 {
		digits, shift = digits[:i], 10*(1+strings.IndexByte("KMG", digits[i]))
	}
	// A fraction of a unit, or an exponent, must still make a whole number.
	n, err := strconv.ParseFloat(digits, 64)
	n = math.Ldexp(n, shift)
	if err != nil || n != math.Trunc(n) || n < 1 || n > float64(s.limit) {
		return fmt.Errorf("expected a whole number from 1 to %s", formatSize(s.limit))
	}
	*s.value = int(min(n, 1<<62))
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
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if err != nil || n <= 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return errors.New("expected a percentage above 0, such as 5 or 0.5%")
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

// keysFlag takes commas or white space between words, in either case.
type keysFlag []string

func (k *keysFlag) Type() string { return "stringSlice" }

func (k *keysFlag) String() string { return strings.Join(*k, ",") }

func (k *keysFlag) Set(text string) error {
	*k = append(*k, strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))...)
	return nil
}
