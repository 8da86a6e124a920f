package condition

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/internal/table"
	"github.com/flyball-control/flyball/maintain/monitor"
)

const (
	profileName = "profile"
	blockRows   = 49
)

// A profile with five columns and no header is that of the public data on hydraulic systems.
var (
	hydraulicTargets = []string{"cooler", "valve", "pump", "accumulator", "stable"}
	hydraulicHealthy = []string{"100", "100", "0", "130", "0"}
)

var (
	tableExtensions = []string{".txt", ".csv", ".tsv"}
	proseNames      = []string{"documentation", "description", "readme", "license", "licence"}
)

// tables returns a folder's files of data by their names, without the extensions.
func tables(dir string) (names, paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.EqualFold(filepath.Ext(name), ".gz") {
			name = name[:len(name)-len(".gz")]
		}
		extension := filepath.Ext(name)
		name = strings.TrimSuffix(name, extension)
		isTable := slices.Contains(tableExtensions, strings.ToLower(extension))
		if !isTable || strings.HasPrefix(name, ".") || slices.Contains(proseNames, strings.ToLower(name)) {
			continue
		}
		if strings.EqualFold(name, profileName) {
			name = profileName
		}
		k := slices.Index(names, name)
		if k >= 0 {
			return nil, nil, fmt.Errorf("%s and %s are both for %s; remove one", paths[k], entry.Name(), name)
		}
		names = append(names, name)
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return names, paths, err
}

// ReadFolder reads a file for each sensor, with a window on each line, and a profile with the labels on the same line.
// A sensor that was sampled several times a second is averaged.
func ReadFolder(ctx context.Context, dir string, window int) (*Data, error) {
	names, paths, err := tables(dir)
	at := slices.Index(names, profileName)
	if at < 0 {
		return nil, errors.Join(err, fmt.Errorf("%s is no folder with a profile.txt, "+
			"which has the labels of a window on each line; for a log, add --labels", dir))
	}
	d := &Data{Source: "the files in " + filepath.Base(dir), Window: window, Sensors: slices.Delete(names, at, at+1)}
	profile := paths[at]
	paths = slices.Delete(paths, at, at+1)
	if err = d.readProfile(profile); err == nil {
		err = d.Check()
	}
	if err != nil {
		return nil, err
	}
	all, err := cores.Map(ctx, len(paths), func(k int) ([][]float32, error) { return readSensor(paths[k], window) })
	for k, windows := range all {
		if err == nil && len(windows) != len(d.Rows) {
			err = fmt.Errorf("%s has %d windows, and %s has labels for %d; give both a line for each",
				paths[k], len(windows), profile, len(d.Rows))
		}
		for row := 0; err == nil && row < len(windows); row++ {
			d.Rows[row].Windows = append(d.Rows[row].Windows, windows[row])
		}
	}
	return d, err
}

// readProfile takes the last line as the pattern of the rest.
// The first that is like it names the targets, and any before that are titles.
func (d *Data) readProfile(path string) error {
	var last string
	if err := table.EachLine(path, func(line string) error { last = line; return nil }); err != nil {
		return err
	}
	spaced := !slices.ContainsFunc(strings.Fields(last), isText)
	labels := func(line string) []string {
		cells := table.Split(line, spaced || strings.ContainsAny(last, table.Separators))
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		return cells
	}
	width := len(labels(last))
	return table.EachLine(path, func(line string) error {
		cells := labels(line)
		switch {
		case len(cells) == 0:
			return nil
		case d.Targets == nil && len(cells) != width && isText(cells[0]):
			return nil
		case d.Targets == nil && isText(cells[0]):
			d.Targets = cells
			return nil
		case d.Targets == nil && len(cells) == len(hydraulicTargets):
			d.Targets, d.Healthy = hydraulicTargets, hydraulicHealthy
		case d.Targets == nil:
			return errors.New("the first line must name the targets")
		case len(cells) != len(d.Targets) || slices.Contains(cells, ""):
			return fmt.Errorf("it has the labels %q, for the targets %q; give each target one", cells, d.Targets)
		case len(d.Rows) == MaxRows:
			return fmt.Errorf("there may be %d windows; use fewer", MaxRows)
		}
		for k, cell := range cells { // so that 100 and 100,0 are one class
			if x, err := table.Sample(cell); err == nil && !math.IsNaN(x) {
				cell = strconv.FormatFloat(x, 'f', -1, 64)
			}
			cells[k] = table.Label(cell)
		}
		d.Rows = append(d.Rows, Row{Labels: cells, Group: len(d.Rows) / blockRows})
		return nil
	})
}

func isText(cell string) bool {
	_, err := table.Sample(cell)
	return err != nil || strings.HasPrefix(cell, "# ")
}

// isHeading reports whether a line of a sensor's file is a title or a header, rather than samples.
func isHeading(cells []string, window int) bool {
	if !isText(cells[0]) && cells[0] != "#" {
		return false
	}
	return len(cells) < window || isText(cells[1]) || cells[1] == ""
}

func readSensor(path string, window int) (windows [][]float32, err error) {
	var values []float64
	err = table.EachLine(path, func(line string) error {
		cells := table.Split(line, true)
		if len(cells)%window == 1 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) == 0 || windows == nil && isHeading(cells, window) {
			return nil
		}
		if len(cells)%window != 0 || windows != nil && len(cells) != len(values) {
			return fmt.Errorf("it has %d samples; give each line the same multiple of the window's %d seconds",
				len(cells), window)
		}
		if len(windows) == MaxRows {
			return fmt.Errorf("there may be %d windows; use fewer", MaxRows)
		}
		values = values[:0]
		for k, cell := range cells {
			x, err := table.Sample(cell)
			if err != nil {
				return fmt.Errorf("sample %d is %.20q; give a number, or nothing if it is missing", k+1, cell)
			}
			values = append(values, x)
		}
		windows = append(windows, make([]float32, window))
		monitor.Average(windows[len(windows)-1], values)
		return nil
	})
	return windows, err
}
