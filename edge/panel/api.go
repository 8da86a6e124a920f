// Package panel is how people see and command a running controller: an HTTP API, on Unix sockets in its state folder.
//
// The kernel decides who may connect and says who has, so there is no login. It knows nothing of the scan
// loop: it is given the latest status, and a function that carries out commands.
package panel

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/alarm"
)

// Status is the controller after its latest scan.
type Status struct {
	Controller string      `json:"controller"`
	UnixTime   float64     `json:"unix_time"` // of the scan
	Simulated  bool        `json:"simulated"`
	Circuit    string      `json:"circuit"`
	Policy     string      `json:"policy"` // its hash, or empty
	State      audit.State `json:"state"`
	Mode       audit.Mode  `json:"mode"`
	ChosenMode audit.Mode  `json:"chosen_mode"` // differs from Mode when the fallback has had to take over

	// The first cause of a trip, and what to do about it. Each is empty or 0 unless the state is tripped.
	Trip     string `json:"trip"`
	TripCode int    `json:"trip_code"`
	Remedy   string `json:"remedy"`

	Unmet        []string `json:"unmet"`        // between runs: all that keeps one from starting
	Intervention string   `json:"intervention"` // the constraint that changed this scan's action
	Reloading    bool     `json:"reloading"`    // new files wait for the run to end
	Stores       []Store  `json:"stores"`
	Movers       []Mover  `json:"movers"`
	Tags         []Tag    `json:"tags"`    // every input
	Backlog      uint64   `json:"backlog"` // records that await a collector's receipt
	Alarms       []Alarm  `json:"alarms"`  // all but the normal and the suppressed, the most urgent first
}

// Store is a store's level.
type Store struct {
	Name    string   `json:"name"`
	Level   *float64 `json:"level"` // nil unless the quality is good
	Quality string   `json:"quality"`
}

// Tag is an input after validation.
type Tag struct {
	Name    string   `json:"name"`
	Value   *float64 `json:"value"` // nil unless the quality is good
	Unit    string   `json:"unit,omitempty"`
	Quality string   `json:"quality"`
}

// Mover is a mover's speed before and after the projector.
type Mover struct {
	Name    string  `json:"name"`
	Asked   float64 `json:"asked"`
	Command float64 `json:"command"`
}

// Alarm is an alarm that a person should know of.
type Alarm struct {
	Name           string         `json:"name"`
	Priority       alarm.Priority `json:"priority"`
	State          alarm.State    `json:"state"`
	Text           string         `json:"text"`
	UnixTime       float64        `json:"unix_time"` // when it came into this state
	ShelvedSeconds float64        `json:"shelved_seconds,omitempty"`
}

// Action is what a command does.
type Action string

// The actions, with the target and value that each takes.
const (
	Stop   Action = "stop"
	Reset  Action = "reset"
	Mode   Action = "mode"   // the mode
	Move   Action = "move"   // the mover, and its speed
	Ack    Action = "ack"    // the alarm, or AllAlarms
	Shelve Action = "shelve" // the alarm, and the seconds; 0 ends the shelving
	Reload Action = "reload"
)

// AllAlarms is the target that acknowledges every alarm.
const AllAlarms = "all"

// MaxText is the most bytes in any text of a command.
const MaxText = 500

// Command is a person's action.
type Command struct {
	Action   Action  `json:"-"` // it is the request's path
	Target   string  `json:"target,omitempty"`
	Value    float64 `json:"value,omitempty"`
	Reason   string  `json:"reason,omitempty"`
	SudoUser string  `json:"sudo_user,omitempty"`
	Who      string  `json:"-"` // only the server can say
}

// Check refuses a command that no controller could carry out.
func (c *Command) Check() error {
	if !slices.Contains([]Action{Stop, Reset, Mode, Move, Ack, Shelve, Reload}, c.Action) {
		return fmt.Errorf("there is no action %q", c.Action)
	}
	if math.IsNaN(c.Value) || math.IsInf(c.Value, 0) {
		return errors.New("the value is not a number")
	}
	for _, text := range []*string{&c.Target, &c.Reason, &c.SudoUser} {
		// These texts reach logs and terminals.
		*text = strings.Join(strings.FieldsFunc(*text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
		if len(*text) > MaxText && c.Action != Stop {
			return fmt.Errorf("a reason or a name may have %d bytes; shorten it", MaxText)
		}
		*text = strings.ToValidUTF8((*text)[:min(len(*text), MaxText)], "") // nothing may stand in the way of a stop
	}
	return nil
}

// Answer is the outcome of a command.
type Answer struct {
	Text    string `json:"text"` // what was done, or why not
	Refused bool   `json:"refused"`
}
