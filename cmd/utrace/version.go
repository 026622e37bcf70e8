package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/pflag"
)

// version is replaced at link time in packages.
var version = "0.1.0"

var versionCommand = command{
	name:    "version",
	summary: "Print the version",
	flags: func(*pflag.FlagSet) runner {
		return func(_, _ []string) (int, error) {
			_, err := fmt.Printf("utrace %s %s/%s\n", version, runtime.GOOS, runtime.GOARCH)
			return 0, err
		}
	},
}
