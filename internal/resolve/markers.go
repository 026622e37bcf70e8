package resolve

import (
	"path/filepath"
	"slices"

	"utrace/internal/binary/index"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/reason"
	"utrace/internal/resolve/locate"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// MarkerFits reports whether point, which is of kind spec.Marker, names marker.
func MarkerFits(point spec.Point, marker sdt.Marker) bool {
	return point.Name.Match(marker.Name) && (point.Provider.Text == "" || point.Provider.Match(marker.Provider))
}

// MarkerPoint is the point that names exactly this marker.
func MarkerPoint(marker sdt.Marker) spec.Point {
	return spec.Point{Kind: spec.Marker, Provider: spec.Exactly(marker.Provider), Name: spec.Exactly(marker.Name)}
}

func (b *binary) markerMatches(point spec.Point) []match {
	var matches []match
	for _, marker := range b.markers() {
		if !MarkerFits(point, marker) {
			continue
		}
		m := match{point: MarkerPoint(marker), kind: markerKind}
		for i := range marker.Sites {
			site := &marker.Sites[i]
			at := spot{address: site.Address, kind: place.Marker, marker: site}
			if site.Problem != "" {
				at.skip = reason.BadMarker.Because(site.Problem)
			}
			m.spots = append(m.spots, at)
			if site.Caveat != "" {
				m.notes = appendNew(m.notes, site.Caveat)
			}
		}
		matches = append(matches, m)
	}
	return matches
}

// indexedFiles finds a file with markers that is on no search path, as libjvm
// and Debian's postgres are not. If there is none, it returns notFound.
func (b *builder) indexedFiles(name string, notFound error) ([]*object.File, error) {
	installed, err := index.Scan(index.Options{NoCache: b.options.NoCache})
	if err != nil {
		return nil, err
	}
	installed = slices.DeleteFunc(installed, func(file index.File) bool { return !locate.NamesFile(name, filepath.Base(file.Path)) })
	if len(installed) == 0 {
		return nil, notFound
	}
	return b.openIndexed(installed)
}

func (b *builder) openIndexed(installed []index.File) ([]*object.File, error) {
	var files []*object.File
	for _, file := range installed {
		opened, err := b.locator.Open(file.Path)
		if err != nil {
			return nil, err
		}
		files = append(files, opened...)
	}
	return files, nil
}

// filesWithMarker looks in the traced program, and else on the whole system,
// since the program may yet load or run any file.
func (b *builder) filesWithMarker(point spec.Point) ([]*object.File, error) {
	fits := func(marker sdt.Marker) bool { return MarkerFits(point, marker) }
	var files []*object.File
	var seen []sdt.Marker
	for _, file := range b.locator.InUse() {
		markers := b.binary(file).markers()
		if seen = append(seen, markers...); slices.ContainsFunc(markers, fits) {
			files = append(files, file)
		}
	}
	if len(files) > 0 {
		return files, nil
	}
	installed, err := index.Scan(index.Options{NoCache: b.options.NoCache})
	if err != nil {
		return nil, err
	}
	installed = slices.DeleteFunc(installed, func(file index.File) bool {
		seen = append(seen, file.Markers...)
		return !slices.ContainsFunc(file.Markers, fits)
	})
	if len(installed) == 0 {
		return nil, noMarker("no file on this system has a marker "+point.String(), point, seen)
	}
	return b.openIndexed(installed)
}
