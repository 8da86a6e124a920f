package commission

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/safety"
)

// LongestCheck is the most time for which outputs may be forced.
const LongestCheck = 10 * time.Minute

// LoopCheck forces some outputs for a while, behind the guard, and then makes them safe.
type LoopCheck struct {
	site     *site.Site
	guard    safety.Guard
	values   []float64 // for each of the site's outputs
	settings []string
	written  []bool // by device
	duration time.Duration
}

// NewLoopCheck reads settings of the form TAG=VALUE, and touches nothing.
// With none, the check only writes every safe value.
func NewLoopCheck(s *site.Site, settings []string, duration time.Duration, maxSpeed float64) (*LoopCheck, error) {
	if duration <= 0 || duration > LongestCheck || !(maxSpeed >= 0 && maxSpeed <= 1) {
		return nil, fmt.Errorf("give --for a time of up to %v, and --max-speed from 0 to 1", LongestCheck)
	}
	c := &LoopCheck{
		site: s, values: make([]float64, len(s.Outputs)), written: make([]bool, len(s.Devices)), duration: duration,
		guard: newGuard(s, maxSpeed),
	}
	var names []string
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		k := indexOf(s.Outputs, name)
		heartbeat := slices.ContainsFunc(s.Devices, func(d site.Device) bool { return d.Heartbeat.To == name })
		if k < 0 || slices.Contains(names, name) || heartbeat {
			return nil, fmt.Errorf("%q: write TAG=VALUE, once for each tag, with an output that is not a heartbeat; "+
				"flyball check lists them", setting)
		}
		var err error
		if c.values[k], err = parse(s.Outputs[k], text); err != nil {
			return nil, fmt.Errorf("%q: %w", setting, err)
		}
		names = append(names, name)
		tag := s.Outputs[k]
		c.settings = append(c.settings, strings.TrimSpace(name+" = "+format(tag, c.values[k])+" "+tag.Unit))
	}
	named := func(d site.Device) bool { return anyChosen(d.Outputs, names) }
	// The guard takes every output that is not named to be safe, so whatever moves something must be made so.
	moving := slices.ContainsFunc(s.Devices, func(d site.Device) bool { return d.Moves && named(d) })
	for d, device := range s.Devices {
		c.written[d] = named(device) || moving && device.Moves
	}
	return c, s.CheckDeviceFiles()
}

func parse(tag fieldbus.Tag, text string) (float64, error) {
	if tag.IsBit() {
		k := slices.Index([]string{"off", "on", "0", "1", "false", "true"}, strings.ToLower(text))
		if k >= 0 {
			return float64(k % 2), nil
		}
		return 0, errors.New("write on or off")
	}
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return 0, errors.New("write a number, with a decimal point and no unit")
	case tag.Low != tag.High && (value < tag.Low || value > tag.High):
		return 0, fmt.Errorf("write a number from %v to %v", tag.Low, tag.High)
	}
	return value, nil
}

// String says what the check will do.
func (c *LoopCheck) String() string {
	var devices []string
	for d, written := range c.written {
		if written {
			devices = append(devices, c.site.Devices[d].Name)
		}
	}
	on := strings.Join(devices, ", ")
	if len(c.settings) == 0 {
		return "set every output of " + on + " to its safe value"
	}
	return fmt.Sprintf("set %s for %v, and every other output of %s to its safe value",
		strings.Join(c.settings, ", "), c.duration, on)
}

// Run asks for consent, records the check in the site's journal and carries it out, calling show beside it,
// at most once a second.
// However it ends, the safe values are written. Ending the context early is no error.
func (c *LoopCheck) Run(ctx context.Context, reason string, consent func() bool, show func(Display)) error {
	d := drive{site: c.site, subject: "loop check", intent: c.String(), reason: reason, configs: c.site.Bank()}
	for k, written := range c.written {
		if !written {
			d.configs[k] = d.configs[k].ReadOnly()
		}
	}
	return d.run(ctx, consent, func(w *Watcher) (string, error) {
		if len(c.settings) > 0 {
			return "", c.hold(ctx, w, show)
		}
		w.Settle(ctx)
		return "", nil
	})
}

func (c *LoopCheck) hold(ctx context.Context, w *Watcher, show func(Display)) error {
	// A terminal can block for ever, as after Ctrl-S, and must not keep the outputs forced.
	displays := make(chan Display, 1)
	defer close(displays)
	go func() {
		for display := range displays {
			show(display)
		}
	}()
	all := make([]float64, len(c.values))
	w.Settle(ctx)
	var shown time.Time
	for end := time.Now().Add(c.duration); ctx.Err() == nil && time.Now().Before(end); w.Poll() {
		// A dropped or missed write must end the check, or the outputs would come back by themselves.
		for d, err := range w.errs {
			if err != nil && c.written[d] {
				return w.Err()
			}
		}
		forced, err := c.guard.Pass(c.values, w.samples)
		if err != nil {
			return errors.Join(fmt.Errorf("stopped by the guard: %w", err), w.Err())
		}
		forced.Fill(all)
		var values []float64
		rest := all
		for d, device := range c.site.Devices {
			if c.written[d] {
				values = append(values, rest[:len(device.Outputs)]...)
			}
			rest = rest[len(device.Outputs):]
		}
		if err := w.named(w.bank.Write(values, nil)); err != nil {
			return err
		}
		if time.Since(shown) >= time.Second {
			shown = time.Now()
			select {
			case displays <- w.Display():
			default:
			}
		}
		pause.For(ctx, min(quickPoll, time.Until(end)))
	}
	return nil
}
