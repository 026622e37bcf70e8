package run

import (
	"fmt"
	"path/filepath"
	"strings"

	"utrace/internal/plan"
)

// fileWideNotice tells of the processes that a run affects beyond its scope.
func fileWideNotice(why string, p *plan.Plan) string {
	var names []string
	for _, file := range p.Files {
		names = append(names, filepath.Base(file.Path))
	}
	return fmt.Sprintf("%s, probes are set in every process that runs %s: others are not counted, but pay for each hit",
		why, strings.Join(names, " or "))
}
