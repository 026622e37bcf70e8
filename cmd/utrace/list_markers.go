package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"utrace/internal/binary/index"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/sdt"
	"utrace/internal/reason"
	"utrace/internal/render"
	"utrace/internal/resolve"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

// markerSearch lists the markers of many files: the system's, those in some
// folders, or those that processes map.
type markerSearch struct {
	index.Options
	pids   []int
	asJSON bool
}

// isMarkerSearch reports whether no pattern names a file.
func isMarkerSearch(patterns []string) bool {
	_, err := markerFilter(patterns)
	return err == nil
}

func isBareWord(pattern string) bool {
	return pattern != "" && !strings.ContainsAny(pattern, "/:") && !strings.HasPrefix(pattern, "%")
}

// markerFilter takes %NAME, %PROVIDER:NAME, sdt_PROVIDER:NAME, and a bare word,
// which may be a name or a provider. All may be globs.
func markerFilter(patterns []string) (func(sdt.Marker) bool, error) {
	var points []spec.Point
	for _, pattern := range patterns {
		target, point, err := spec.ParsePoint(pattern)
		switch {
		case isBareWord(pattern):
			provider := spec.Glob(strings.TrimPrefix(pattern, "sdt_"))
			points = append(points, spec.Point{Name: spec.Glob(pattern)}, spec.Point{Provider: provider, Name: spec.Glob("*")})
		case err != nil:
			return nil, err
		case target != "" || point.Kind != spec.Marker:
			return nil, fmt.Errorf("%s is no pattern for markers", pattern)
		default:
			points = append(points, point)
		}
	}
	return func(marker sdt.Marker) bool {
		fits := func(p spec.Point) bool { return resolve.MarkerFits(p, marker) }
		return len(points) == 0 || slices.ContainsFunc(points, fits)
	}, nil
}

// list prints one line for each marker, and gives status 1 if there is none.
func (s markerSearch) list(w io.Writer, patterns []string) (status int, err error) {
	wanted, err := markerFilter(patterns)
	if err != nil {
		return 0, err
	}
	files, err := s.files()
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(w)
	found := false
	for _, file := range files {
		var rows []markerRow
		for _, marker := range file.Markers {
			if wanted(marker) {
				rows = append(rows, newMarkerRow(file.Path, marker))
			}
		}
		found = found || len(rows) > 0
		s.print(out, rows)
	}
	if !found && len(patterns) > 0 {
		return 1, fmt.Errorf("no marker matches %s; to list functions, name their file, as in 'libc:str*'",
			strings.Join(patterns, " "))
	}
	if !found {
		return 1, errors.New("found no markers")
	}
	return 0, out.Flush()
}

func (s markerSearch) files() ([]index.File, error) {
	if len(s.pids) == 0 {
		return index.Scan(s.Options)
	}
	if len(s.Folders) > 0 {
		return nil, errors.New("-p and --scan each say where to look; give one of them")
	}
	locator, err := locate.New(locate.Scope{PIDs: s.pids})
	if err != nil {
		return nil, err
	}
	defer locator.Close()
	var files []index.File
	for _, file := range locator.InUse() {
		files = append(files, index.File{Path: file.Path, Markers: sdt.Markers(file)})
	}
	slices.SortStableFunc(files, func(a, b index.File) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

type markerRow struct {
	Event    string          `json:"event"`
	Kind     string          `json:"kind"`
	Path     string          `json:"path"`
	Provider string          `json:"provider"`
	Name     string          `json:"name"`
	Sites    []markerRowSite `json:"sites"`
}

type markerRowSite struct {
	Offset     uint64      `json:"offset"`
	Address    uint64      `json:"address"`
	Semaphore  uint64      `json:"semaphore,omitempty"`
	Types      []string    `json:"types,omitempty"`
	Operands   string      `json:"operands,omitempty"`
	Skipped    string      `json:"skipped,omitempty"`
	ReasonCode reason.Code `json:"reason_code,omitempty"`
	// A search reads no symbols or debug info, but every listed site has these keys.
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

func newMarkerRow(path string, marker sdt.Marker) markerRow {
	row := markerRow{
		Event: spec.QuoteTarget(path) + ":" + resolve.MarkerPoint(marker).String(), Kind: "marker",
		Path: path, Provider: marker.Provider, Name: marker.Name,
	}
	for _, site := range marker.Sites {
		listed := markerRowSite{
			Offset: site.Offset, Address: site.Address, Semaphore: site.Semaphore,
			Types: sdt.Types(isa.Host, site.Operands), Operands: site.Operands, Skipped: site.Problem,
		}
		if site.Problem != "" {
			listed.ReasonCode = reason.BadMarker
		}
		row.Sites = append(row.Sites, listed)
	}
	return row
}

// print leaves write errors to out's Flush.
func (s markerSearch) print(out *bufio.Writer, rows []markerRow) {
	if s.asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		for _, row := range rows {
			_ = encoder.Encode(row)
		}
		return
	}
	// One long name does not push a whole file's types off the screen.
	const widestColumn = 100
	width := 0
	for _, row := range rows {
		width = min(max(width, len(row.Event)), widestColumn)
	}
	for _, row := range rows {
		fmt.Fprintf(out, "%-*s  %s\n", width, render.Escape(row.Event), row.details())
	}
}

// details gives the argument types, each distinct list once, and the sites.
func (r markerRow) details() string {
	var signatures, problems []string
	for _, site := range r.Sites {
		if signature := "(" + strings.Join(site.Types, ", ") + ")"; !slices.Contains(signatures, signature) {
			signatures = append(signatures, signature)
		}
		if site.Skipped != "" {
			problems = append(problems, site.Skipped)
		}
	}
	details := strings.Join(signatures, " or ")
	if len(r.Sites) > 1 {
		details += fmt.Sprintf("  %d sites", len(r.Sites))
	}
	if len(problems) > 0 {
		details += fmt.Sprintf("  %d skipped: %s", len(problems), problems[0])
	}
	return details
}
