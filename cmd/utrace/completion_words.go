package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/resolve/locate"
)

// offer is what may stand at the cursor. The shell itself finds files and commands.
type offer struct {
	kind string
	// words may hold some that do not start with what is typed.
	words []string
}

func offerWords(words ...string) offer { return offer{"words", words} }

// complete looks at the words between the program's name and the one being typed.
func complete(before []string, typed string) offer {
	if len(before) == 0 || before[0] == "help" {
		var names []string
		for _, cmd := range commands() {
			names = append(names, cmd.name)
		}
		return offerWords(names...)
	}
	cmd, err := findCommand(before[0])
	if err != nil {
		return offerWords()
	}
	if cmd.name == "completion" {
		return offerWords(slices.Clone(shellNames)...)
	}
	flags, _ := cmd.flagSet()
	line := readFlags(flags, before[1:], cmd.takesCommand)
	name, value, joined := strings.Cut(typed, "=")
	switch {
	case line.commandWords > 0:
		return offer{kind: "files"}
	case line.afterDash:
		return offer{kind: "commands"}
	case line.waiting != nil:
		return flagValues(line.waiting, typed, line.scope)
	case joined && strings.HasPrefix(name, "--") && flags.Lookup(name[2:]) != nil:
		return offerWords(prefixed(name+"=", flagValues(flags.Lookup(name[2:]), value, line.scope).words)...)
	case strings.HasPrefix(typed, "-"), cmd.takesCommand && typed == "":
		return offerWords(flagNames(flags)...)
	case cmd.takesCommand:
		return offer{kind: "commands"}
	case cmd.usage == "":
		return offerWords()
	}
	return offerWords(probeWords(typed, line.scope)...)
}

// partialLine is what the words so far say. pflag would refuse most such lines.
type partialLine struct {
	// waiting is a flag that has not got its value yet.
	waiting      *pflag.Flag
	afterDash    bool
	commandWords int
	scope        locate.Scope
}

func readFlags(flags *pflag.FlagSet, words []string, takesCommand bool) partialLine {
	var line partialLine
	for _, word := range words {
		switch {
		case line.waiting != nil:
			if line.waiting.Name == "pid" {
				line.scope.PIDs = append(line.scope.PIDs, parsePIDs(word)...)
			}
			line.waiting = nil
		case line.afterDash || line.commandWords > 0, takesCommand && !strings.HasPrefix(word, "-"):
			line.commandWords++
		case word == "--":
			line.afterDash = true
		default:
			line.waiting = flagWithoutValue(flags, word)
		}
	}
	return line
}

func parsePIDs(list string) (pids []int) {
	for text := range strings.SplitSeq(list, ",") {
		if pid, err := strconv.Atoi(text); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// flagWithoutValue returns the flag in word that takes the next word, or nil.
func flagWithoutValue(flags *pflag.FlagSet, word string) *pflag.Flag {
	if name, long := strings.CutPrefix(word, "--"); long {
		if flag := flags.Lookup(name); flag != nil && flag.NoOptDefVal == "" {
			return flag
		}
		return nil
	}
	for i := 1; i < len(word) && word[0] == '-'; i++ {
		if flag := flags.ShorthandLookup(word[i : i+1]); flag != nil && flag.NoOptDefVal == "" {
			if i == len(word)-1 {
				return flag
			}
			break
		}
	}
	return nil
}

func flagNames(flags *pflag.FlagSet) []string {
	names := []string{"--help"}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names = append(names, "--"+flag.Name)
		if flag.Shorthand != "" {
			names = append(names, "-"+flag.Shorthand)
		}
	})
	return names
}

// flagValues goes by the flag's help: its placeholder, or its closing "a, b or c".
func flagValues(flag *pflag.Flag, typed string, scope locate.Scope) offer {
	placeholder, usage := pflag.UnquoteUsage(flag)
	switch {
	case flag.Name == "event":
		return offerWords(probeWords(typed, scope)...)
	case placeholder == "FILE", placeholder == "DIR", placeholder == "PATH":
		return offer{kind: "files"}
	}
	_, list, _ := strings.Cut(usage, ": ")
	choices := strings.Split(strings.NewReplacer(" or ", ",", ", ", ",").Replace(list), ",")
	if len(choices) < 2 ||
		slices.ContainsFunc(choices, func(choice string) bool { return strings.Contains(choice, " ") }) {
		return offerWords()
	}
	return offerWords(prefixed(typed[:strings.LastIndexByte(typed, ',')+1], choices)...)
}

func prefixed(prefix string, words []string) []string {
	for i, word := range words {
		words[i] = prefix + word
	}
	return words
}
