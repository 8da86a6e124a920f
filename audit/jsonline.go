package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

// line is a record as an export spells it. Its types are separate from Record's so that those can change and it cannot.
type line struct {
	Version    int           `json:"v"`
	Controller string        `json:"controller"`
	Seq        uint64        `json:"seq"`
	Wall       int64         `json:"unix_us"`
	Plant      int64         `json:"plant_us"`
	Simulated  bool          `json:"simulated"`
	Scan       *scanJSON     `json:"scan,omitempty"`
	Snapshot   *snapshotJSON `json:"snapshot,omitempty"`
	Event      *eventJSON    `json:"event,omitempty"`
	Hash       Hash          `json:"hash"`
	Key        string        `json:"key,omitempty"`    // on a history's first line
	Cut        string        `json:"cut,omitempty"`    // there too, unless that is record 1
	Signed     string        `json:"signed,omitempty"` // on some lines, and always on the last
	Last       bool          `json:"last,omitempty"`   // shows a file that was cut short just after a signature
}

type scanJSON struct {
	Elapsed      int         `json:"elapsed"`
	Faults       Faults      `json:"faults"`
	Raw          []uint64    `json:"raw"`
	Value        []number    `json:"value"`
	Quality      []int       `json:"quality"`
	Checked      []int       `json:"checked"`
	Orders       []orderJSON `json:"orders,omitempty"`
	Proposal     []number    `json:"proposal"`
	Output       []number    `json:"output"`
	Intervention string      `json:"intervention,omitempty"`
	State        State       `json:"state"`
	Mode         Mode        `json:"mode"`
	Cause        string      `json:"cause,omitempty"`
	Late         int64       `json:"late_us"`
	Read         int64       `json:"read_us"`
	Decide       int64       `json:"decide_us"`
	Write        int64       `json:"write_us"`
}

type orderJSON struct {
	Kind    OrderKind `json:"kind"`
	Target  string    `json:"target"`
	Value   number    `json:"value"`
	Refusal string    `json:"refusal,omitempty"`
}

type snapshotJSON struct {
	Controller string        `json:"controller"`
	Build      string        `json:"build"`
	Run        string        `json:"run"`
	Circuit    string        `json:"circuit"`
	Period     time.Duration `json:"period_ns"`
	Inputs     []inputJSON   `json:"inputs"`
	Movers     []string      `json:"movers,omitempty"`
	PolicyHash string        `json:"policy_hash"`
	Plant      string        `json:"plant"`
	Site       string        `json:"site"`
	Policy     string        `json:"policy"`
	State      string        `json:"state"`
}

type inputJSON struct {
	Tag  string `json:"tag"`
	Unit string `json:"unit"`
	Role Role   `json:"role"`
	Of   string `json:"of"`
}

type eventJSON struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text"`

	Subject  string `json:"subject,omitempty"`
	Old      string `json:"old,omitempty"`
	New      string `json:"new,omitempty"`
	Who      string `json:"who,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Document string `json:"document,omitempty"`
}

// setRecord fills in all that comes from the record.
func (l *line) setRecord(r *Record) {
	l.Version, l.Seq, l.Wall, l.Plant, l.Simulated = version, r.Seq, r.Wall.UnixMicro(), r.Plant.Microseconds(), r.Simulated
	l.Event = (*eventJSON)(r.Event)
	if s := r.Scan; s != nil {
		l.Scan = &scanJSON{
			Elapsed: s.Elapsed, Faults: s.Faults,
			Raw:     each(s.Inputs, func(in fieldbus.Sample) uint64 { return in.Raw }),
			Value:   each(s.Inputs, func(in fieldbus.Sample) number { return number(in.Value) }),
			Quality: each(s.Inputs, func(in fieldbus.Sample) int { return int(in.Quality) }),
			Orders:  each(s.Orders, func(o Order) orderJSON { return orderJSON{o.Kind, o.Target, number(o.Value), o.Refusal} }),
			Checked: convert[int](s.Checked), Proposal: convert[number](s.Proposal), Output: convert[number](s.Output),
			Intervention: s.Intervention, State: s.State, Mode: s.Mode, Cause: s.Cause,
			Late: s.Late.Microseconds(), Read: s.Read.Microseconds(), Decide: s.Decide.Microseconds(), Write: s.Write.Microseconds(),
		}
	}
	if s := r.Snapshot; s != nil {
		l.Snapshot = &snapshotJSON{
			Controller: s.Controller, Build: s.Build, Run: s.Run, Circuit: s.Circuit, Period: s.Period,
			Inputs: each(s.Inputs, func(in Input) inputJSON { return inputJSON(in) }), Movers: s.Movers,
			PolicyHash: s.PolicyHash, Plant: s.Plant, Site: s.Site, Policy: s.Policy, State: s.State,
		}
	}
}

func (l *line) record() (*Record, error) {
	if err := checkVersion(l.Version); err != nil {
		return nil, err
	}
	micro := func(n int64) time.Duration { return time.Duration(n) * time.Microsecond }
	r := &Record{Seq: l.Seq, Wall: time.UnixMicro(l.Wall).UTC(), Plant: micro(l.Plant), Simulated: l.Simulated, Event: (*Event)(l.Event)}
	if s := l.Scan; s != nil {
		if len(s.Value) != len(s.Raw) || len(s.Quality) != len(s.Raw) {
			return nil, errors.New("raw, value and quality differ in length")
		}
		r.Scan = &Scan{
			Elapsed: s.Elapsed, Faults: s.Faults, Inputs: make([]fieldbus.Sample, len(s.Raw)),
			Checked: convert[fieldbus.Quality](s.Checked), Proposal: convert[float64](s.Proposal), Output: convert[float64](s.Output),
			Intervention: s.Intervention, State: s.State, Mode: s.Mode, Cause: s.Cause,
			Late: micro(s.Late), Read: micro(s.Read), Decide: micro(s.Decide), Write: micro(s.Write),
		}
		for _, o := range s.Orders {
			r.Scan.Orders = append(r.Scan.Orders, Order{o.Kind, o.Target, float64(o.Value), o.Refusal})
		}
		for i, raw := range s.Raw {
			r.Scan.Inputs[i] = fieldbus.Sample{Raw: raw, Value: float64(s.Value[i]), Quality: fieldbus.Quality(s.Quality[i])}
		}
	}
	if s := l.Snapshot; s != nil {
		r.Snapshot = &Snapshot{
			Controller: s.Controller, Build: s.Build, Run: s.Run, Circuit: s.Circuit, Period: s.Period,
			Inputs: each(s.Inputs, func(in inputJSON) Input { return Input(in) }), Movers: s.Movers,
			PolicyHash: s.PolicyHash, Plant: s.Plant, Site: s.Site, Policy: s.Policy, State: s.State,
		}
	}
	return r, nil
}

func each[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

func convert[To, From ~int | ~uint8 | ~float64](from []From) []To {
	return each(from, func(x From) To { return To(x) })
}

// number is a float64 that survives JSON. What is not finite is a string of its bits in hexadecimal.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	x := float64(n)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Appendf(nil, `"%016x"`, math.Float64bits(x)), nil
	}
	if x == 0 && math.Signbit(x) {
		return []byte("-0.0"), nil // other readers take -0 for an integer, and drop its sign
	}
	return strconv.AppendFloat(make([]byte, 0, 24), x, 'g', -1, 64), nil
}

func (n *number) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		x, err := strconv.ParseFloat(string(data), 64)
		*n = number(x)
		return err
	}
	var digits string
	if err := json.Unmarshal(data, &digits); err != nil {
		return err
	}
	bits, err := strconv.ParseUint(digits, 16, 64)
	*n = number(math.Float64frombits(bits))
	return err
}
