package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// checkDashes finds a flag with the wrong dashes, which would pass for short
// flags or for a command. It comes after parsing, whether that failed or not.
func checkDashes(flags *pflag.FlagSet, args []string) error {
	// Only the first word of a command can have been meant as a flag.
	if rest := len(flags.Args()); rest > 0 {
		args = args[:len(args)-rest+1]
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for _, arg := range args {
		word := strings.TrimLeft(arg, "-‐‑‒–—−")
		dashes := strings.TrimSuffix(arg, word)
		name, _, _ := strings.Cut(word, "=")
		switch typeset := strings.Trim(dashes, "-") != ""; {
		case flags.Lookup(name) != nil && (typeset || dashes == "-"):
			return fmt.Errorf("%s: write --%s, with two plain hyphens", arg, word)
		case typeset && len(name) == 1 && flags.ShorthandLookup(name) != nil:
			return fmt.Errorf("%s: write -%s, with a plain hyphen", arg, word)
		case typeset && word == "":
			return fmt.Errorf("%s: write --, with two plain hyphens", arg)
		}
	}
	return nil
}
