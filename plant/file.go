package plant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

// Format is the version of plant.toml that this release reads.
const Format = 1

// OnlyCircuit names the circuit of a plant whose file has none.
const OnlyCircuit = "main"

const (
	largest           = 1e9 // no volume, flow or power is larger
	rarestDecision    = 600 // scans
	defaultPowerError = 0.15
)

// Description is a plant file: one plant for each of its circuits.
type Description struct {
	Text     []byte // as read, so that a log can carry it
	Circuits []*Plant

	file *tomlfile.File
}

type document struct {
	Format        int                                `toml:"format"`
	Name          string                             `toml:"name"`
	Scorer        string                             `toml:"scorer"`
	DecisionEvery int                                `toml:"decision_every"`
	Stores        map[string]storeTable              `toml:"stores"`
	Movers        map[string]moverTable              `toml:"movers"`
	Envelope      envelopeTable                      `toml:"envelope"`
	Circuits      map[string]map[string]dynamicTable `toml:"circuits"`
}

type storeTable struct {
	Capacity   float64     `toml:"capacity"`
	Limits     []float64   `toml:"limits"`
	Ideal      []float64   `toml:"ideal"`
	Setpoint   float64     `toml:"setpoint"`
	LevelNoise float64     `toml:"level_noise"`
	Demand     demandTable `toml:"demand"`
	RefillAt   float64     `toml:"refill_at"`
}

type demandTable struct {
	Usual float64   `toml:"usual"`
	Range []float64 `toml:"range"`
}

type envelopeTable struct {
	Gain       float64 `toml:"gain"`
	LevelError float64 `toml:"level_error"`
	SideFlow   float64 `toml:"side_flow"`
	SideVolume float64 `toml:"side_volume"`
	Power      float64 `toml:"power"`
}

// Load reads a plant file.
func Load(path string) (*Description, error) {
	text, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a plant file. Its error lists every mistake with the line and the remedy.
func Parse(name string, text []byte) (*Description, error) {
	doc := document{DecisionEvery: 1, Envelope: envelopeTable{Power: defaultPowerError}}
	f, err := tomlfile.Decode(name, text, Format, &doc)
	if err != nil {
		return nil, err
	}
	scorer := Scorer(strings.ToLower(doc.Scorer))
	if scorer != Regulation && scorer != Throughput {
		f.Problemf("scorer", `%q is not a scorer; write scorer = %q or %q`, doc.Scorer, Regulation, Throughput)
	}
	f.Between("decision_every", float64(doc.DecisionEvery), 1, rarestDecision, "the scans for which a proposal stands")
	r := reader{f, &doc, tomlfile.Names(f, "stores", doc.Stores), tomlfile.Names(f, "movers", doc.Movers)}
	circuits := tomlfile.Names(f, "circuits", doc.Circuits)
	if len(circuits) == 0 {
		circuits = []string{OnlyCircuit}
	}
	r.count("stores", len(r.stores), MaxStores)
	r.count("movers", len(r.movers), MaxMovers)
	r.count("circuits", len(circuits), MaxCircuits)
	if err := f.Err(); err != nil {
		return nil, err
	}

	common := Plant{Name: doc.Name, Scorer: scorer, DecisionEvery: doc.DecisionEvery, Envelope: r.envelope()}
	for _, name := range r.stores {
		common.Stores = append(common.Stores, r.store(name))
	}
	for _, name := range r.movers {
		common.Movers = append(common.Movers, r.mover(name))
	}
	common.arrange()
	r.scorable(&common)
	d := &Description{Text: text, file: f}
	for _, name := range circuits {
		d.Circuits = append(d.Circuits, r.circuit(name, common))
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return d, nil
}

// Circuit returns the plant on the named circuit, whatever the letter case.
func (d *Description) Circuit(name string) (*Plant, error) {
	var names []string
	for _, p := range d.Circuits {
		if strings.EqualFold(p.Circuit, name) {
			return p, nil
		}
		names = append(names, p.Circuit)
	}
	return nil, fmt.Errorf("the plant has no circuit %q; choose one of: %s", name, strings.Join(names, ", "))
}

// Where names the file and line of a key such as "envelope.gain".
func (d *Description) Where(key string) string { return d.file.Where(key) }

// reader turns the tables of a document into a plant, noting each mistake on the way.
type reader struct {
	*tomlfile.File
	doc            *document
	stores, movers []string
}

func (r reader) count(table string, n, most int) {
	if n == 0 || n > most {
		r.Problemf(table, "the file has %d; give from 1 to %d tables [%s.NAME]", n, most, table)
	}
}

func (r reader) envelope() Envelope {
	e := Envelope(r.doc.Envelope)
	// Zero is a legal bound but a reckless default, so each must be written down.
	for _, key := range []string{"envelope.gain", "envelope.side_flow", "envelope.side_volume"} {
		if !r.Has(key) {
			r.Problemf(key, "missing; the projector relies on it, so state it even if it is 0")
		}
	}
	r.Between("envelope.gain", e.Gain, 0, 0.9, "the largest error of a gain, as a fraction")
	r.Between("envelope.level_error", e.LevelError, 1e-6, largest, "the largest error of a level reading in L")
	r.Between("envelope.side_flow", e.SideFlow, 0, largest, "the largest side flow in L/s")
	r.Between("envelope.side_volume", e.SideVolume, 0, largest, "the largest side volume after a stop request in L")
	r.Between("envelope.power", e.Power, 0.01, 10, "the largest error of a drive's power, as a fraction")
	return e
}

// band reads [low, high], which must lie within outer. A bad one gives outer, so that one mistake gives one message.
func (r reader) band(key string, ends []float64, outer Band, outerName string) Band {
	switch {
	case len(ends) != 2:
		r.Problemf(key, "needs two numbers; write [low, high]")
	case ends[0] > ends[1]:
		r.Problemf(key, "reversed; write the low end first: [%v, %v]", ends[1], ends[0])
	case ends[0] == ends[1]:
		r.Problemf(key, "both ends are %v; leave room between them", ends[0])
	case !outer.Contains(ends[0]) || !outer.Contains(ends[1]):
		r.Problemf(key, "[%v, %v] reaches beyond %s; keep it within [%v, %v]", ends[0], ends[1], outerName, outer.Low, outer.High)
	default:
		return Band{ends[0], ends[1]}
	}
	return outer
}

// targets reads limits, an ideal band inside them (by default the limits) and a setpoint inside that.
func (r reader) targets(key string, hard, soft []float64, setpoint float64, outer Band, outerName string) (limits, ideal Band) {
	limits = r.band(key+".limits", hard, outer, outerName)
	ideal = limits
	if soft != nil {
		ideal = r.band(key+".ideal", soft, limits, "the limits")
	}
	r.Between(key+".setpoint", setpoint, max(ideal.Low, 1e-6), ideal.High, "a setpoint inside the ideal band and the limits")
	return limits, ideal
}

func (r reader) store(name string) Store {
	t, key := r.doc.Stores[name], "stores."+name
	s := Store{Name: name, Capacity: t.Capacity, Setpoint: t.Setpoint, LevelNoise: t.LevelNoise}
	r.Between(key+".capacity", t.Capacity, 1e-3, largest, "the volume at which it overflows in L")
	r.Between(key+".level_noise", t.LevelNoise, 1e-6, largest, "one sigma of the level reading in L")
	if r.Has(key + ".refill_at") {
		if s.RefillAt = t.RefillAt; t.Limits != nil {
			r.Problemf(key+".limits", "a store that something else refills has no limits that a controller could keep; remove them")
		}
		r.Between(key+".refill_at", t.RefillAt, 1e-6, t.Setpoint, "the level in L, below the setpoint, at which it is refilled")
		t.Limits = []float64{0, t.Capacity}
	}
	s.Limits, s.Ideal = r.targets(key, t.Limits, t.Ideal, t.Setpoint, Band{0, t.Capacity}, "the capacity")
	if r.Has(key + ".demand") {
		s.Demand = Demand{t.Demand.Usual, r.band(key+".demand.range", t.Demand.Range, Band{0, largest}, "any real flow")}
		r.Between(key+".demand.usual", t.Demand.Usual, max(s.Demand.Range.Low, 1e-9), s.Demand.Range.High, "the usual demand in L/s")
	}
	return s
}

// scorable makes sure that the scorer has something to score.
func (r reader) scorable(p *Plant) {
	switch {
	case p.Scorer == Regulation && !p.Paced():
		r.Problemf("scorer", "%q judges a flow, and no mover has limits and a setpoint; add them, or give a store a demand and write %q", Regulation, Throughput)
	case p.Scorer == Throughput && !slices.ContainsFunc(p.Stores, func(s Store) bool { return s.Demand != Demand{} }):
		r.Problemf("scorer", "%q judges how a demand is met, and no store has one; add one, or write %q", Throughput, Regulation)
	}
}

func (r reader) circuit(name string, p Plant) *Plant {
	for _, mover := range tomlfile.Names(r.File, "circuits."+name, r.doc.Circuits[name]) {
		if !slices.Contains(r.movers, mover) {
			r.Problemf("circuits."+name+"."+mover, "there is no mover %q; use one of: %s", mover, tomlfile.Choices(r.doc.Movers))
		}
	}
	p.Circuit, p.Movers = name, slices.Clone(p.Movers)
	for i := range p.Movers {
		r.dynamics(name, &p.Movers[i])
	}
	return &p
}
