package resolve

import (
	"fmt"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/plan"
	"utrace/internal/resolve/locate"
)

// describeFile tells a plan what is known of the place of one of its files among
// those that the traced processes run.
func describeFile(built *plan.Plan, planned *plan.File, file *object.File, locator *locate.Locator) {
	if !slices.Contains(built.Files, planned) {
		return
	}
	origin := locator.OriginOf(file)
	planned.BeyondCommand, planned.ByName = locator.IsBeyondCommand(file), origin.ByName
	planned.Host, planned.Process, planned.Doubts = origin.Host, origin.Process, origin.Doubts
	if earlier := locator.SearchedBefore(file); len(earlier) > 0 {
		noteInterposed(built.Events, planned, file, earlier)
	}
}

// noteInterposed marks the functions of a library that an earlier file replaces,
// as jemalloc does malloc.
func noteInterposed(events []*plan.Event, planned *plan.File, library *object.File, earlier []*object.File) {
	byEntry := map[uint64][]*plan.Event{}
	for _, event := range events {
		for _, site := range event.Sites {
			if site.File == planned && (site.AtEntry || site.Role == plan.Enter) {
				entry := site.Address - uint64(site.Moved)
				byEntry[entry] = append(byEntry[entry], event)
			}
		}
	}
	if len(byEntry) == 0 {
		return
	}
	noted := map[*plan.Event]bool{}
	for _, symbol := range library.Symbols() {
		if symbol.Local || len(byEntry[symbol.Address]) == 0 {
			continue
		}
		i := slices.IndexFunc(earlier, func(file *object.File) bool { return file.Defines(symbol.Name) })
		if i < 0 || !library.Defines(symbol.Name) {
			continue
		}
		for _, event := range byEntry[symbol.Address] {
			if !noted[event] {
				noted[event] = true
				event.Notes = append(event.Notes,
					fmt.Sprintf("%s replaces %s, so calls of that name go there: make it the target",
						earlier[i].Path, symbol.Name))
			}
		}
	}
}
