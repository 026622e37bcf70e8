package procfs

import (
	"os"
	"strconv"
	"strings"
)

// Mount is a line of mountinfo.
type Mount struct {
	ID uint64
	// Root is the folder of the file system that appears at Point.
	Root, Point string
	// Options are the file system's own.
	Options []string
}

// Mounts returns those that a process can see, given its folder in /proc.
func Mounts(folder string) (mounts []Mount) {
	text, _ := os.ReadFile(folder + "/mountinfo")
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) < 9 {
			continue
		}
		m := Mount{Root: unescapeOctal(fields[3]), Point: unescapeOctal(fields[4])}
		m.ID, _ = strconv.ParseUint(fields[0], 10, 64)
		for option := range strings.SplitSeq(fields[len(fields)-1], ",") {
			m.Options = append(m.Options, unescapeOctal(option))
		}
		mounts = append(mounts, m)
	}
	return mounts
}

var unescapeOctal = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\054`, ",", `\075`, "=", `\134`,
	`\`).Replace
