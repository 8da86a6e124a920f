package runs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/plant"
)

const calibrationFormat = 1

// MostCorrection bounds the factor between a power signal and its law, either way.
// Beyond it the law is wrong, or the meter.
const MostCorrection = 1.3

// Calibration is what a reference meter showed of the drives' power signals on one circuit.
type Calibration struct {
	Controller string    `json:"controller"`
	Circuit    string    `json:"circuit"`
	Simulated  bool      `json:"simulated"`
	Date       time.Time `json:"date"` // when the first metered run began; it holds from then on
	Who        string    `json:"who"`
	Meter      string    `json:"meter"` // the file's name and SHA-256
	Mover      string    `json:"mover"` // whose flow was metered
	Seconds    int       `json:"seconds"`
	// The mean error of the reconstructed flow against the meter, in percent.
	Before float64          `json:"error_before"`
	After  float64          `json:"error_after"`
	Drives map[string]Drive `json:"drives"` // by mover
}

// Drive says that a power signal reads Scale times its law.
type Drive struct {
	Law   plant.PowerLaw `json:"law"`
	Scale float64        `json:"scale"`
}

// Calibrations are those of one log.
type Calibrations []Calibration

type calibrationFile struct {
	Format       int          `json:"format"`
	Calibrations Calibrations `json:"calibrations"`
}

// CalibrationPath returns the file that holds those of the log in a file.
func CalibrationPath(log string) string {
	return strings.TrimSuffix(log, filepath.Ext(log)) + ".calibration.json"
}

// ReadCalibrations returns those of the log in a file, of which there may be none.
func ReadCalibrations(log string) (Calibrations, error) {
	path := CalibrationPath(log)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file calibrationFile
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&file); file.Format != calibrationFormat && (err == nil || file.Format != 0) {
		err = fmt.Errorf("it is in format %d, and this release reads %d", file.Format, calibrationFormat)
	}
	for _, c := range file.Calibrations {
		for name, d := range c.Drives {
			if !(math.Abs(math.Log(d.Scale)) <= math.Log(MostCorrection)) {
				err = fmt.Errorf("%v is no scale for %s", d.Scale, name)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or remove it and calibrate again", path, err)
	}
	return file.Calibrations, nil
}

// Write replaces the calibrations of the log in a file.
func (all Calibrations) Write(log string) error {
	text, err := json.MarshalIndent(calibrationFile{calibrationFormat, all}, "", " ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(CalibrationPath(log), append(text, '\n'), 0o644)
}

// Correct applies to a run the latest calibration of its circuit that is no later than it, unless a
// power law has changed since.
func (all Calibrations) Correct(r *Run) {
	for k := range all {
		c := &all[k]
		lawChanged := func(m plant.Mover) bool {
			d, ok := c.Drives[m.Name]
			return ok && d.Law != m.Power
		}
		if r.Series != nil && c.Controller == r.Snapshot.Controller &&
			c.Circuit == r.Plant.Circuit && c.Simulated == r.Simulated &&
			!c.Date.After(r.Began) && (r.Calibration == nil || !c.Date.Before(r.Calibration.Date)) &&
			!slices.ContainsFunc(r.Plant.Movers, lawChanged) {
			r.Calibration = c
		}
	}
	for i := 0; r.Calibration != nil && i < len(r.Plant.Movers); i++ {
		if d, ok := r.Calibration.Drives[r.Plant.Movers[i].Name]; ok {
			if r.Plant.Movers[i].Name == r.Calibration.Mover {
				r.Series.Calibrated(i)
			}
			for step := range r.Series.Len() {
				r.Series.At(step).Powers[i] /= d.Scale
			}
		}
	}
}
