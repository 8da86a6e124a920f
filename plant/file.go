package plant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

// Format is the version of plant.toml that this release reads.
const Format = 1

const largest = 1e9 // no volume, flow or power is larger

// Description is a plant file: one plant for each of its circuits.
type Description struct {
	Text     []byte // as read, so that a log can carry it
	Circuits []*Plant

	file *tomlfile.File
}

type document struct {
	Format   int                                `toml:"format"`
	Name     string                             `toml:"name"`
	Scorer   string                             `toml:"scorer"`
	Stores   map[string]storeTable              `toml:"stores"`
	Movers   map[string]moverTable              `toml:"movers"`
	Envelope envelopeTable                      `toml:"envelope"`
	Circuits map[string]map[string]dynamicTable `toml:"circuits"`
}

type storeTable struct {
	Capacity   float64   `toml:"capacity"`
	Limits     []float64 `toml:"limits"`
	Ideal      []float64 `toml:"ideal"`
	Setpoint   float64   `toml:"setpoint"`
	LevelNoise float64   `toml:"level_noise"`
}

type moverTable struct {
	From       string             `toml:"from"`
	To         string             `toml:"to"`
	Ramp       float64            `toml:"ramp"`
	Limits     []float64          `toml:"limits"`
	Ideal      []float64          `toml:"ideal"`
	Setpoint   float64            `toml:"setpoint"`
	Coupling   map[string]float64 `toml:"coupling"`
	Power      powerTable         `toml:"power"`
	DriveNoise float64            `toml:"drive_noise"`
}

type powerTable struct {
	Shutoff float64 `toml:"shutoff"`
	PerFlow float64 `toml:"per_flow"`
}

type envelopeTable struct {
	Gain       float64 `toml:"gain"`
	LevelError float64 `toml:"level_error"`
	SideFlow   float64 `toml:"side_flow"`
	SideVolume float64 `toml:"side_volume"`
}

type dynamicTable struct {
	Gain  float64 `toml:"gain"`
	Lag   float64 `toml:"lag"`
	Delay float64 `toml:"delay"`
	Curve float64 `toml:"curve"`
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
	var doc document
	f, err := tomlfile.Decode(name, text, Format, &doc)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(doc.Scorer, "regulation") {
		f.Problemf("scorer", `%q is not a scorer; write scorer = "regulation"`, doc.Scorer)
	}
	r := reader{f, &doc, tomlfile.Names(f, "stores", doc.Stores), tomlfile.Names(f, "movers", doc.Movers)}
	circuits := tomlfile.Names(f, "circuits", doc.Circuits)
	r.count("stores", len(r.stores), MaxStores)
	r.count("movers", len(r.movers), MaxMovers)
	r.count("circuits", len(circuits), MaxCircuits)
	if err := f.Err(); err != nil {
		return nil, err
	}

	common := Plant{Name: doc.Name, Envelope: r.envelope()}
	for _, name := range r.stores {
		common.Stores = append(common.Stores, r.store(name))
	}
	for _, name := range r.movers {
		common.Movers = append(common.Movers, r.mover(name))
	}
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
	s.Limits, s.Ideal = r.targets(key, t.Limits, t.Ideal, t.Setpoint, Band{0, t.Capacity}, "the capacity")
	return s
}

func (r reader) end(key, store string) int {
	i := slices.Index(r.stores, store)
	if i < 0 && store != "" {
		r.Problemf(key, "there is no store %q; use one of: %s", store, tomlfile.Choices(r.doc.Stores))
	}
	return max(i, Outside)
}

func (r reader) mover(name string) Mover {
	t, key := r.doc.Movers[name], "movers."+name
	m := Mover{
		Name: name, From: r.end(key+".from", t.From), To: r.end(key+".to", t.To),
		Ramp: t.Ramp, Coupling: make([]float64, len(r.movers)), Power: PowerLaw(t.Power), DriveNoise: t.DriveNoise,
	}
	if t.From == t.To {
		r.Problemf(key, `moves nothing; name the store that it fills with to = "NAME", or the one that it empties with from = "NAME"`)
	}
	r.Between(key+".ramp", t.Ramp, 0.005, 1000, "the drive's change of speed in a second, as a fraction of full speed")
	r.Between(key+".drive_noise", t.DriveNoise, 1e-6, 0.1, "one sigma of the drive's signals, as a fraction")
	if r.Has(key + ".power") {
		r.Between(key+".power.shutoff", t.Power.Shutoff, 0, largest, "the power at full speed and no flow in kW")
		r.Between(key+".power.per_flow", t.Power.PerFlow, 1e-9, largest, "the power added per L/s at full speed in kW")
	}
	if m.Paced = t.Limits != nil || t.Ideal != nil || r.Has(key+".setpoint"); m.Paced {
		m.Setpoint = t.Setpoint
		m.Limits, m.Ideal = r.targets(key, t.Limits, t.Ideal, t.Setpoint, Band{0, largest}, "any real flow")
	}
	total := 0.0
	for _, other := range tomlfile.Names(r.File, key+".coupling", t.Coupling) {
		j := slices.Index(r.movers, other)
		if j < 0 || other == name {
			r.Problemf(key+".coupling."+other, "%q is not another mover; the movers are: %s", other, tomlfile.Choices(r.doc.Movers))
			continue
		}
		r.Between(key+".coupling."+other, t.Coupling[other], 0, 0.5-total, "the share of flow lost (all couplings together at most 0.5)")
		m.Coupling[j] = t.Coupling[other]
		total += t.Coupling[other]
	}
	return m
}

func (r reader) circuit(name string, p Plant) *Plant {
	tables := r.doc.Circuits[name]
	for _, mover := range tomlfile.Names(r.File, "circuits."+name, tables) {
		if !slices.Contains(r.movers, mover) {
			r.Problemf("circuits."+name+"."+mover, "there is no mover %q; use one of: %s", mover, tomlfile.Choices(r.doc.Movers))
		}
	}
	p.Circuit, p.Movers = name, slices.Clone(p.Movers)
	for i := range p.Movers {
		m := &p.Movers[i]
		key := "circuits." + name + "." + m.Name
		t, ok := tables[m.Name]
		if !ok {
			r.Problemf(key, "missing; add %s = { gain = L/s, lag = seconds }", m.Name)
			continue
		}
		if !r.Has(key + ".curve") {
			t.Curve = 1
		}
		r.Between(key+".gain", t.Gain, 1e-6, largest, "the flow at full speed in L/s")
		r.Between(key+".lag", t.Lag, 0.01, 300, "the time constant of the flow in seconds")
		r.Between(key+".delay", t.Delay, 0, 300, "the transport time in seconds")
		r.Between(key+".curve", t.Curve, 0.5, 3, "the power of speed that flow grows with")
		if t.Delay > 0 && m.To == Outside {
			r.Problemf(key+".delay", "a delay is the time to reach a store, and %s fills none; remove it", m.Name)
		}
		m.Gain, m.Lag, m.Delay, m.Curve = t.Gain, t.Lag, t.Delay, t.Curve
	}
	return &p
}
