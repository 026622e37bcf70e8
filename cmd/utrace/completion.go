package main

import (
	"bufio"
	"embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/render"
)

// Each script hands the line to `utrace completion SHELL --line`, so the shells
// share one understanding of it.
//
//go:embed shells
var shellScripts embed.FS

var shellNames = []string{"bash", "zsh", "fish"}

// completionCommand is a function because a variable could not refer to commands().
func completionCommand() command {
	return command{
		name:    "completion",
		summary: "Print the script that completes commands, flags, functions and markers",
		usage:   "bash|zsh|fish",
		examples: `source <(utrace completion bash)
			source <(utrace completion zsh)
			utrace completion fish | source`,
		flags: completionFlags,
	}
}

func completionFlags(flags *pflag.FlagSet) runner {
	line := flags.String("line", "", "answer a script about the `TEXT` before the cursor")
	flags.Lookup("line").Hidden = true
	return func(args, _ []string) (int, error) {
		if len(args) != 1 || !slices.Contains(shellNames, args[0]) {
			return 0, errors.New("name one shell: bash, zsh or fish")
		}
		if *line != "" {
			return 0, answerShell(args[0], *line)
		}
		script, err := shellScripts.ReadFile("shells/" + args[0])
		if err == nil {
			_, err = os.Stdout.Write(script)
		}
		return 0, err
	}
}

// answerShell prints the kind of the offer, and then one candidate on each line.
func answerShell(shell, line string) error {
	words, openQuote := splitLine(line)
	typed := words[len(words)-1]
	offered := complete(words[min(1, len(words)-1):len(words)-1], typed)
	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintln(out, offered.kind)
	slices.Sort(offered.words)
	for _, word := range slices.Compact(offered.words) {
		ending, fits := strings.CutPrefix(word, typed)
		if !fits || render.Escape(word) != word {
			continue
		}
		if shell == "bash" {
			word = quoteForBash(ending, openQuote)
		}
		fmt.Fprintln(out, word)
	}
	return out.Flush()
}

// splitLine reads words as a shell does. The last is the one being typed: it may
// be empty, or inside a quote.
func splitLine(line string) (words []string, openQuote byte) {
	var word []byte
	started := false
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case c == openQuote:
			openQuote = 0
		case c == '\\' && i+1 < len(line) &&
			(openQuote == 0 || openQuote == '"' && strings.IndexByte("\"\\$`", line[i+1]) >= 0):
			if i++; line[i] == '\n' {
				continue
			}
			word = append(word, line[i])
		case openQuote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			openQuote = c
		case c == ' ' || c == '\t' || c == '\n':
			if started {
				words, word, started = append(words, string(word)), nil, false
			}
			continue
		default:
			word = append(word, c)
		}
		started = true
	}
	return append(words, string(word)), openQuote
}

// quoteForBash is needed because bash, unlike the others, inserts text as it is.
func quoteForBash(text string, openQuote byte) string {
	if openQuote == '\'' {
		return strings.ReplaceAll(text, "'", `'\''`)
	}
	special := "\"\\$`"
	if openQuote == 0 {
		special += " '!&()*;<>?[]{}|#~"
	}
	var quoted strings.Builder
	for _, c := range text {
		if strings.ContainsRune(special, c) {
			quoted.WriteByte('\\')
		}
		quoted.WriteRune(c)
	}
	return quoted.String()
}
