package suggest

import "strings"

// DidYouMean offers names at the end of an error message. It is "" without any.
func DidYouMean(names []string) string {
	switch last := len(names) - 1; {
	case last < 0:
		return ""
	case last > 0:
		return "; did you mean " + strings.Join(names[:last], ", ") + " or " + names[last] + "?"
	}
	return "; did you mean " + names[0] + "?"
}
