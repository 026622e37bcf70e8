package resolve

import (
	"reflect"
	"strings"
	"unsafe"

	"utrace/internal/fetch"
	"utrace/internal/plan"
)

// copyTexts leaves no name pointing into a mapped file, which may be overwritten
// or truncated during the run.
func copyTexts(events []*plan.Event) {
	copied := enumerations{}
	for _, event := range events {
		copyText(&event.Name)
		for i := range event.Skipped {
			copyText(&event.Skipped[i].Label)
		}
		for i := range event.Sites {
			site := &event.Sites[i]
			copyText(&site.Label, &site.Function, &site.SourceFile, &site.Named.Function, &site.Named.File)
			for j := range site.Values {
				copied.copyTextsOf(&site.Values[j])
			}
			for j := range site.Comparisons {
				copied.copyTextsOf(&site.Comparisons[j].Value)
			}
		}
	}
}

func copyText(texts ...*string) {
	for _, text := range texts {
		*text = strings.Clone(*text)
	}
}

// enumerations are those whose names are copied already; many values share one.
type enumerations map[unsafe.Pointer]bool

func (copied enumerations) copyTextsOf(value *fetch.Value) {
	copyText(&value.Name, &value.TypeName)
	if identity := reflect.ValueOf(value.Enumerators).UnsafePointer(); !copied[identity] {
		copied[identity] = true
		for number, name := range value.Enumerators {
			value.Enumerators[number] = strings.Clone(name)
		}
	}
	for i := range value.Members {
		copied.copyTextsOf(&value.Members[i])
	}
}
