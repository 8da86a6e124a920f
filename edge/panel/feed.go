package panel

import (
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// historyLength is the scans that the trends reach back: half an hour.
const historyLength = 1800

// Feed hands each scan's status to any number of readers. Posting takes no lock, so none of them can hold up a scan.
type Feed struct {
	latest  atomic.Pointer[frame]
	streams atomic.Int32
	timers  timers
}

// frame never changes once it has been posted.
type frame struct {
	status     *Status // nil before the first
	at         time.Time
	history    []sample
	event      func() []byte // made once, by the first stream that wants it
	superseded chan struct{}
}

// sample is what the trends keep of a status.
type sample struct {
	UnixTime float64    `json:"unix_time"`
	Levels   []*float32 `json:"levels"` // nil where it was not good
	Flows    []float32  `json:"flows"`
	Commands []float32  `json:"commands"`
	// Inflows is by store, and nil if none has one.
	Inflows []float32 `json:"inflows,omitempty"`
	// Certainties is by target, and has only those that have a prediction.
	Certainties map[string]float64 `json:"certainties,omitempty"`
}

// NewFeed returns a feed with no status yet.
func NewFeed() *Feed {
	f := &Feed{timers: newTimers()}
	f.latest.Store(&frame{superseded: make(chan struct{})})
	return f
}

// Status returns the latest, or nil.
func (f *Feed) Status() *Status { return f.latest.Load().status }

// Post publishes a status, which must not change afterwards. Only one goroutine may call it at a time.
func (f *Feed) Post(status *Status) {
	before := f.latest.Load()
	history := before.history[max(0, len(before.history)+1-historyLength):]
	if before.status != nil && !before.status.Layout.alike(status.Layout) {
		history = nil
	}
	latest := newSample(status)
	if len(history) > 0 && before.status.Monitor == status.Monitor {
		latest.Certainties = history[len(history)-1].Certainties
	} else if status.Monitor != nil {
		latest.Certainties = map[string]float64{}
		for _, f := range status.Monitor.Findings {
			if f.Class != "" {
				latest.Certainties[f.Target] = f.Certainty
			}
		}
	}
	// To append leaves what earlier frames hold untouched.
	f.latest.Store(&frame{
		status: status, at: time.Now(), history: append(history, latest), superseded: make(chan struct{}),
		event: sync.OnceValue(func() []byte { return event("status", status) }),
	})
	close(before.superseded)
	f.timers.observe(status.Timing)
}

func newSample(status *Status) sample {
	stores, movers := len(status.Stores), len(status.Movers)
	values := make([]float32, stores+2*movers)
	s := sample{
		UnixTime: status.UnixTime,
		Levels:   make([]*float32, stores),
		Flows:    values[stores:][:movers],
		Commands: values[stores+movers:],
	}
	for k, store := range status.Stores {
		if store.Inflow != nil {
			if s.Inflows == nil {
				s.Inflows = make([]float32, stores)
			}
			s.Inflows[k] = float32(store.Inflow.Flow)
		}
		if store.Level != nil {
			values[k] = float32(*store.Level)
			s.Levels[k] = &values[k]
		}
	}
	for i, mover := range status.Movers {
		s.Flows[i] = float32(mover.Flow)
		s.Commands[i] = float32(mover.Command)
	}
	return s
}

func event(name string, data any) []byte {
	text, _ := json.Marshal(data) // without it the page shows no values, which is the right way to fail
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, text)
}
