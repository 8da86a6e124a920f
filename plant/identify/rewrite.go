package identify

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/plant"
)

// RewriteFile puts the fitted figures into a plant file, which it reads afresh since it may have been edited during
// a test. It keeps the old file beside the new one, named by the time, and returns the path of that copy.
func (r *Result) RewriteFile(path string, now time.Time) (kept string, err error) {
	present, err := plant.Load(path)
	if err != nil {
		return "", err
	}
	kept = path + now.UTC().Format(".before-20060102T150405Z")
	if err := r.replaceFile(path, kept, present.Text); err != nil {
		return "", fmt.Errorf("the plant file was not changed: %w", err)
	}
	return kept, nil
}

func (r *Result) replaceFile(path, kept string, old []byte) error {
	text, err := r.Rewrite(old)
	if err != nil {
		return err
	}
	if _, err := plant.Parse(path+", as it would be", text); err != nil {
		return err
	}
	if err := renameio.WriteFile(kept, old, 0o644); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644)
}

// Rewrite returns a plant file in which the fitted circuit has its new figures, and all else is as it was.
func (r *Result) Rewrite(text []byte) (_ []byte, err error) {
	for i := range r.Plant.Movers {
		for _, s := range r.settings(&r.Plant.Movers[i]) {
			if text, err = tomlfile.Set(text, s.key, s.value); err != nil {
				return text, err
			}
		}
	}
	return text, nil
}

// setting is a key of a plant file, with its value as TOML.
type setting struct{ key, value string }

// settings returns what the fit changes of one mover.
func (r *Result) settings(m *plant.Mover) (changes []setting) {
	inUnits := func(figure string, x float64) string {
		x = math.Round(x*1e6) / 1e6
		return strconv.FormatFloat(round(x*fileUnits(r.Plant, figure), 4), 'f', -1, 64)
	}
	number := func(x float64) string { return inUnits("", x) }
	changed := func(prefix string) bool {
		return slices.ContainsFunc(r.Estimates, func(e Estimate) bool {
			return e.Mover == m.Name && strings.HasPrefix(e.Name, prefix) && !e.Kept
		})
	}

	if changed("power") && m.DriveNoise == 0 {
		changes = append(changes, setting{"movers." + m.Name + ".drive_noise", number(usualDriveNoise)})
	}
	var shares []string
	for j, share := range m.Coupling {
		if share > 0 {
			shares = append(shares, r.Plant.Movers[j].Name+" = "+number(share))
		}
	}
	power := "{ shutoff = " + number(m.Power.Shutoff) + ", per_flow = " + inUnits(PerFlow, m.Power.PerFlow) + " }"
	figures := []setting{
		{Gain, inUnits(Gain, m.Gain)},
		{Lag, number(m.Lag)},
		{Delay, number(m.Delay)},
		{Curve, number(m.Curve)},
		{"coupling", "{ " + strings.Join(shares, ", ") + " }"},
		{"power", power},
	}
	for _, figure := range figures {
		if changed(figure.key) {
			key := "circuits." + r.Plant.Circuit + "." + m.Name + "." + figure.key
			changes = append(changes, setting{key, figure.value})
		}
	}
	return changes
}
