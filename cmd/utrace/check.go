package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"utrace/internal/cli/checkup"
)

var checkCommand = command{
	name:     "check",
	summary:  "Say what this kernel and these privileges allow, and how to get the rest",
	usage:    "[-j]",
	examples: "utrace check",
	flags: func(flags *pflag.FlagSet) runner {
		asJSON := flags.BoolP("json", "j", false, "write one JSON object per line")
		return func(args, afterDash []string) (int, error) {
			if len(args)+len(afterDash) > 0 {
				return 0, errors.New("check takes no arguments")
			}
			return runCheck(*asJSON)
		}
	},
}

func runCheck(asJSON bool) (status int, err error) {
	for _, finding := range checkup.Run() {
		if finding.Status == checkup.Failed {
			status = exitOwnError
		}
		if asJSON {
			err = json.NewEncoder(os.Stdout).Encode(finding)
		} else {
			_, err = fmt.Printf("%-8s %-16s %s\n", finding.Status, finding.Check, finding.Detail)
			if finding.Advice != "" {
				fmt.Printf("%-25s -> %s\n", "", finding.Advice)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return status, nil
}
