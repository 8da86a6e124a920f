package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/fieldbus"
)

// generic is the device of ProfileGeneric. Nothing here can make it drop its outputs when the controller dies.
type generic struct {
	cfg           Config
	unit          *unit
	reads, writes []block
}

func newGeneric(cfg Config, u *unit) *generic {
	g := &generic{cfg: cfg, unit: u, reads: cfg.reads(), writes: cfg.writes()}
	u.ledger.fences = fencesFor(slices.Concat(g.reads, g.writes))
	return g
}

// fencesFor returns reads of the blocks, shortest first and no two with replies alike.
// They are whole blocks, since some devices will not give half of a value.
func fencesFor(blocks []block) []Request {
	var fences []Request
	for _, b := range blocks {
		fences = append(fences, Request{b.table.read, b.Address, b.Count, 1, "check for an echo"})
	}
	slices.SortStableFunc(fences, func(a, b Request) int {
		return cmp.Or(cmp.Compare(a.replySize(), b.replySize()), cmp.Compare(a.Function, b.Function))
	})
	alike := func(a, b Request) bool { return a.Function == b.Function && a.replySize() == b.replySize() }
	return slices.CompactFunc(fences, alike)
}

// needsEchoCheck reports whether every reply of a scan is a copy of its request, so that nothing would expose an echo.
func (c Config) needsEchoCheck() bool {
	return c.SingleWrites && len(c.Inputs) == 0 && len(c.Outputs) > 0 && c.Endpoint.Kind != TCP && !c.Echo
}

func (g *generic) Read(samples []fieldbus.Sample) error {
	clear(samples)
	if err := checkCount(len(samples), g.cfg.Inputs); err != nil || len(samples) == 0 {
		return err
	}
	return g.unit.call("unit", func(bool) error {
		return each(g.reads, func(b block) error {
			data, err := g.unit.read(b.Request)
			if err != nil {
				return err
			}
			for _, i := range b.tags {
				t := &g.cfg.Inputs[i]
				samples[i] = t.Judge(Decode(*t, data, int(t.Address-b.Address)))
			}
			return nil
		})
	})
}

func (g *generic) Write(values []float64) error {
	if err := checkCount(len(values), g.cfg.Outputs); err != nil || len(values) == 0 {
		return err
	}
	return g.unit.call("unit", func(bool) error {
		_, err := g.send(g.encode(values))
		return err
	})
}

func (g *generic) WriteSafe() error {
	if len(g.writes) == 0 {
		return nil
	}
	writes := g.encode(make([]float64, len(g.cfg.Outputs)))
	return g.unit.call("unit", func(bool) error {
		unsent, err := g.send(writes)
		if errors.Is(err, errPortLost) { // the adapter may be back already
			unsent, err = g.send(writes)
		}
		if len(unsent) > 0 {
			g.unit.writeBlind(unsent...)
		}
		return err
	})
}

func (g *generic) encode(values []float64) []write {
	writes := make([]write, len(g.writes))
	for n, b := range g.writes {
		writes[n] = write{b.Request, make([]byte, b.dataSize())}
		for _, i := range b.tags {
			t := &g.cfg.Outputs[i]
			Encode(*t, writes[n].data, int(t.Address-b.Address), t.Number(values[i]))
		}
	}
	return writes
}

// send returns the writes that the device has neither granted nor refused.
func (g *generic) send(writes []write) (unsent []write, err error) {
	if g.cfg.needsEchoCheck() {
		g.unit.ledger.doubt()
	}
	unsent = writes
	err = each(writes, func(w write) error {
		err := g.unit.write(w)
		if err == nil || refused(err) {
			unsent = unsent[1:]
		}
		return err
	})
	return unsent, err
}

// each goes on past a refusal, which concerns only that request's tags, and stops at any other failure.
func each[R any](requests []R, do func(R) error) error {
	var first error
	var refusals int
	for _, r := range requests {
		switch err := do(r); {
		case refused(err):
			first = cmp.Or(first, err)
			refusals++
		case err != nil:
			return err
		}
	}
	if first == nil {
		return nil
	}
	return fmt.Errorf("%w; it refused %d of %d requests, so check the tags' areas and addresses, "+
		"and how much it takes in a request", first, refusals, len(requests))
}
