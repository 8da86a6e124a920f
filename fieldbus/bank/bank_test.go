package bank

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
)

const (
	answerTime = 5 * time.Millisecond
	timeout    = 500 * time.Millisecond
)

// fake is a device with a value and a heartbeat each way, on the test's fake clock.
type fake struct {
	dead, frozen bool
	once         error // for the next call that it answers
	beat         uint64
	calls        int
	written      [][]float64
	writtenAt    time.Time
}

func (f *fake) answer() (err error) {
	f.calls++
	if f.dead {
		time.Sleep(timeout)
		return fmt.Errorf("%w in time", fieldbus.ErrNoAnswer)
	}
	time.Sleep(answerTime)
	err, f.once = f.once, nil
	return err
}

func (f *fake) Read(samples []fieldbus.Sample) error {
	if err := f.answer(); err != nil {
		return err
	}
	if !f.frozen {
		f.beat++
	}
	samples[0] = fieldbus.Sample{Value: 42, Quality: fieldbus.Good}
	samples[1] = fieldbus.Sample{Raw: f.beat, Quality: fieldbus.Good}
	return nil
}

func (f *fake) Write(values []float64) error {
	err := f.answer()
	if err == nil {
		f.written, f.writtenAt = append(f.written, slices.Clone(values)), time.Now()
	}
	return err
}

func (f *fake) WriteSafe() error { return f.Write([]float64{0, 0}) }

// rig is a bank of fakes, one for each of the named buses.
type rig struct {
	*Bank
	fakes   []*fake
	samples []fieldbus.Sample
	value   float64
}

func newRig(heartbeat Heartbeat, buses ...string) *rig {
	return newRigWith(func(int, *Config) {}, heartbeat, buses...)
}

func newRigWith(change func(device int, c *Config), heartbeat Heartbeat, buses ...string) *rig {
	r := &rig{samples: make([]fieldbus.Sample, 2*len(buses))}
	var configs []Config
	var drivers []fieldbus.Device
	for _, bus := range buses {
		r.fakes = append(r.fakes, &fake{})
		drivers = append(drivers, r.fakes[len(r.fakes)-1])
		configs = append(configs, Config{
			Modbus: &modbus.Config{Endpoint: modbus.Endpoint{Address: bus}}, Heartbeat: heartbeat,
			Inputs:  []fieldbus.Tag{{Name: "value"}, {Name: "from"}},
			Outputs: []fieldbus.Tag{{Name: "command"}, {Name: "to"}},
		})
		change(len(configs)-1, &configs[len(configs)-1])
	}
	r.Bank = New(configs, drivers)
	return r
}

// scan runs one, and waits for the next second. It returns the errors of its read, and the time that all of it took.
func (r *rig) scan() ([]error, time.Duration) {
	began := time.Now()
	errs := r.Read(r.samples)
	r.Write(slices.Repeat([]float64{r.value, 0}, len(r.fakes)), nil)
	r.Retry()
	took := time.Since(began)
	time.Sleep(time.Second - took%time.Second)
	return errs, took
}

func (r *rig) quality(device int) fieldbus.Quality { return r.samples[2*device].Quality }

func TestBusesArePolledTogetherAndUnitsInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, took := newRig(Heartbeat{}, "a", "b", "a", "c", "a").scan()
		if took != 2*3*answerTime {
			t.Errorf("a scan took %v", took)
		}
	})
}

func TestDeadUnitIsRetriedLessOftenAndTheOtherKeepsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(Heartbeat{}, "line", "line")
		dead, live := r.fakes[0], r.fakes[1]
		r.scan()
		dead.dead, dead.calls = true, 0
		for scan := range 60 {
			began := time.Now()
			errs, took := r.scan()
			unanswered := r.quality(0) == fieldbus.Unread && errors.Is(errs[0], fieldbus.ErrNoAnswer)
			if took >= time.Second || r.quality(1) != fieldbus.Good || !unanswered {
				t.Fatalf("scan %d took %v, with %v and %v", scan, took, r.samples, errs)
			}
			delay := live.writtenAt.Sub(began)
			if delay < 0 || scan >= patience && delay != 2*answerTime {
				t.Fatalf("in scan %d the live unit was written after %v", scan, delay)
			}
		}
		if dead.calls > 33 {
			t.Errorf("the dead unit was asked %d times in 60 scans", dead.calls)
		}
		dead.dead = false
		for range 3 {
			r.scan()
		}
		if r.quality(0) != fieldbus.Good {
			t.Error("the unit is not read again within 3 s")
		}
	})
}

func TestDeadRecordedDevicesDoNotHoldUpTheScan(t *testing.T) {
	recorded := func(d int, c *Config) {
		if d > 0 {
			c.Use, c.Outputs = Recorded, nil
		}
	}
	for bus, longest := range map[string]time.Duration{"other": grace + answerTime, "line": timeout + 3*answerTime} {
		synctest.Test(t, func(t *testing.T) {
			r := newRigWith(recorded, Heartbeat{}, append([]string{"line"}, slices.Repeat([]string{bus}, 12)...)...)
			for _, f := range r.fakes[2:] {
				f.dead = true
			}
			heard := 0
			for scan := range 60 {
				_, took := r.scan()
				if took > longest || r.quality(0) != fieldbus.Good || r.quality(2) != fieldbus.Unread {
					t.Fatalf("on %s scan %d took %v, with %v", bus, scan, took, r.samples)
				}
				if scan >= 40 && r.quality(1) == fieldbus.Good {
					heard++
				}
			}
			if heard != 20 {
				t.Errorf("on %s the live meter was heard in %d of the last 20 scans", bus, heard)
			}
		})
	}
}

func TestAfterASilentMinuteOnlyTheNewestOutputsAreSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(Heartbeat{}, "line")
		device := r.fakes[0]
		device.dead = true
		for range 60 {
			r.value++
			r.scan()
			if r.quality(0) != fieldbus.Unread {
				t.Fatalf("a silent device's input is %s", r.quality(0))
			}
		}
		device.dead = false
		r.scan()
		r.scan()
		if len(device.written) != 1 || device.written[0][0] != 60 {
			t.Errorf("it was sent %v", device.written)
		}
	})
}

func TestDroppedOutputsFoundByARetryAreReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(Heartbeat{}, "line")
		r.fakes[0].dead = true
		for range 5 {
			r.scan()
		}
		r.fakes[0].dead, r.fakes[0].once = false, fieldbus.ErrOutputsDropped
		reports := 0
		for range 5 {
			errs, _ := r.scan()
			if errors.Is(errs[0], fieldbus.ErrOutputsDropped) {
				reports++
			}
		}
		if reports != 1 || r.quality(0) != fieldbus.Good {
			t.Errorf("%d reports, and the input is %s", reports, r.quality(0))
		}
	})
}

func TestSafeValuesAreSentEvenToAnAbsentDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(Heartbeat{}, "line")
		r.fakes[0].dead = true
		for range 5 {
			r.scan()
		}
		r.fakes[0].dead = false
		errs := r.Write([]float64{7, 7}, []bool{true})
		if errs[0] != nil || len(r.fakes[0].written) != 1 || r.fakes[0].written[0][0] != 0 {
			t.Errorf("it was sent %v: %v", r.fakes[0].written, errs)
		}
	})
}

func TestFrozenHeartbeatMakesGoodValuesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(Heartbeat{From: "from", To: "to", Timeout: 3 * time.Second}, "gateway")
		expect := func(when string, want ...fieldbus.Quality) {
			t.Helper()
			for scan, quality := range want {
				r.scan()
				if r.quality(0) != quality {
					t.Fatalf("%s, scan %d: %s, want %s", when, scan, r.quality(0), quality)
				}
			}
		}
		const good, stale, unread = fieldbus.Good, fieldbus.Stale, fieldbus.Unread
		expect("before any change has been seen", stale)
		expect("with a constant value and a live heartbeat", slices.Repeat([]fieldbus.Quality{good}, 20)...)
		r.fakes[0].frozen = true
		expect("with the PLC unplugged", good, good, stale, stale)
		r.fakes[0].frozen = false
		expect("with it back", good)

		r.fakes[0].dead = true
		expect("with the link down", unread, unread, unread, unread)
		r.fakes[0].dead, r.fakes[0].frozen, r.fakes[0].beat = false, true, 999
		expect("with a PLC that stopped during the outage", unread, stale, stale)

		for k, values := range r.fakes[0].written[:20] {
			if values[1] != float64(k+1) {
				t.Fatalf("our heartbeat %d is %v", k+1, values[1])
			}
		}
	})
}

func TestBeatNeverRepeatsAndFitsAnInt16(t *testing.T) {
	for beats := 1; beats < 70_000; beats++ {
		v := Beat(beats, false)
		if v < 1 || v > 32767 || v == Beat(beats+1, false) || Beat(beats, true)+Beat(beats+1, true) != 1 {
			t.Fatalf("beat %d is %v", beats, v)
		}
	}
}
