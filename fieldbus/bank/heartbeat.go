package bank

import (
	"slices"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// heartbeat is one device's pair of heartbeats.
type heartbeat struct {
	from, to int // among the device's inputs and outputs, or -1
	toggles  bool
	timeout  time.Duration

	last      fieldbus.Sample
	changedAt time.Time // zero until a change has been seen
	beats     int
}

func newHeartbeat(c *Config) heartbeat {
	h := heartbeat{
		from:    slices.IndexFunc(c.Inputs, func(t fieldbus.Tag) bool { return t.Name == c.Heartbeat.From }),
		to:      slices.IndexFunc(c.Outputs, func(t fieldbus.Tag) bool { return t.Name == c.Heartbeat.To }),
		timeout: c.Heartbeat.Timeout,
	}
	h.toggles = h.to >= 0 && c.Outputs[h.to].IsBit()
	return h
}

// judge marks every good sample as stale unless the device's heartbeat has lately been seen to change.
// A gateway whose PLC is gone goes on serving old values as good, and only this shows it.
func (h *heartbeat) judge(samples []fieldbus.Sample, clock *clock) {
	if h.from < 0 {
		return
	}
	// Only between two readings in a row: a change across an outage may be as old as the outage.
	beat := samples[h.from]
	if beat.Quality == fieldbus.Good && h.last.Quality == fieldbus.Good && beat.Raw != h.last.Raw {
		h.changedAt = clock.now()
	}
	h.last = beat
	if !h.changedAt.IsZero() && clock.since(h.changedAt) < h.timeout {
		return
	}
	for k := range samples {
		if samples[k].Quality == fieldbus.Good {
			samples[k].Quality = fieldbus.Stale
		}
	}
}

// beat puts the next value of our heartbeat among the outputs.
func (h *heartbeat) beat(values []float64) {
	if h.to >= 0 {
		h.beats++
		values[h.to] = Beat(h.beats, h.toggles)
	}
}

// Beat returns the value of a heartbeat after a number of beats. A bit toggles,
// and a number counts from 1 to 32767 and round again, which fits any integer type.
func Beat(beats int, bit bool) float64 {
	if bit {
		return float64(beats % 2)
	}
	const most = 32767
	return float64((beats+most-1)%most + 1)
}
