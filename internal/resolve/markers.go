package resolve

import (
	"utrace/internal/binary"
	"utrace/internal/binary/sdt"
	"utrace/internal/reason"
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

func markerMatches(file *binary.File, point spec.Point) []match {
	var matches []match
	for _, marker := range file.Markers() {
		if !MarkerFits(point, marker) {
			continue
		}
		m := match{point: MarkerPoint(marker), kind: markerKind}
		for i := range marker.Sites {
			site := &marker.Sites[i]
			at := location{address: site.Address, kind: place.Marker, marker: site}
			if site.Problem != "" {
				at.skip = reason.BadMarker.Because(site.Problem)
			}
			m.locations = append(m.locations, at)
			if site.Caveat != "" {
				m.notes = appendNew(m.notes, site.Caveat)
			}
		}
		matches = append(matches, m)
	}
	return matches
}
