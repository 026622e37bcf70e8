package run

import (
	"fmt"
	"strings"

	"utrace/internal/plan"
)

// dataRisk is what the kernel leaves no way to prevent.
const dataRisk = "a program that maps a probed file to read it, as git and linkers do, sees the breakpoints"

// fileWideNotice tells of the processes that a run affects beyond its scope.
func fileWideNotice(why string, p *plan.Plan) string {
	return fmt.Sprintf("%s, probes are set in every process that runs %s: "+
		"others are not counted, but pay for each hit; %s",
		why, describeFiles(p), dataRisk)
}

// allNotice is for a run that was asked to cover every process.
func allNotice(p *plan.Plan) string {
	return fmt.Sprintf("for -a, probes are set in every process that maps %s; %s", describeFiles(p), dataRisk)
}

func describeFiles(p *plan.Plan) string {
	var names []string
	for _, file := range p.Files {
		switch {
		case file.Host:
			names = append(names, file.Path+" (the host's)")
		case file.Process != 0:
			names = append(names, fmt.Sprintf("%s (as process %d has it)", file.Path, file.Process))
		default:
			names = append(names, file.Path)
		}
	}
	return strings.Join(names, " or ")
}
