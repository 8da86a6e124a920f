package panel

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/alarm"
	"github.com/flyball-control/flyball/edge/watch"
)

// Status is the controller after its latest scan.
type Status struct {
	Controller string      `json:"controller"`
	UnixTime   float64     `json:"unix_time"` // of the scan
	Simulated  bool        `json:"simulated"`
	Lockstep   bool        `json:"lockstep,omitempty"` // its times are the simulation's, and not the wall clock's
	Circuit    string      `json:"circuit"`
	Run        string      `json:"run"`    // the ID of the one that is under way, or empty
	Recipe     string      `json:"recipe"` // this and the next two are empty or 0 unless a run has steps
	Step       string      `json:"step"`
	StepNumber int         `json:"step_number"`
	Policy     string      `json:"policy"` // its hash, or empty
	State      audit.State `json:"state"`
	Mode       audit.Mode  `json:"mode"`
	ChosenMode audit.Mode  `json:"chosen_mode"` // differs from Mode when the fallback has had to take over

	// The first cause of a trip, and what to do about it. Each is empty or 0 unless the state is tripped.
	Trip     string `json:"trip"`
	TripCode int    `json:"trip_code"`
	Remedy   string `json:"remedy"`

	Unmet        []string      `json:"unmet"`        // between runs: all that keeps one from starting
	Intervention string        `json:"intervention"` // the constraint that changed this scan's action
	Reloading    bool          `json:"reloading"`    // new files wait for the run to end
	Stores       []Store       `json:"stores"`
	Movers       []Mover       `json:"movers"`
	Tags         []Tag         `json:"tags"`    // every input
	Backlog      uint64        `json:"backlog"` // records that await a collector's receipt
	Alarms       []Alarm       `json:"alarms"`  // all but the normal and the suppressed, the most urgent first
	Timing       Timing        `json:"timing"`
	Monitor      *watch.Report `json:"monitor"` // nil if the site has none

	Layout *Layout `json:"-"` // the same pointer for as long as it holds
}

// Timing is how long the parts of a scan took, in seconds.
type Timing struct {
	Late   float64 `json:"late"` // its start
	Read   float64 `json:"read"`
	Decide float64 `json:"decide"`
	Write  float64 `json:"write"`
	Work   float64 `json:"work"`   // of the scan before it: all but reading and writing
	Missed int     `json:"missed"` // scans before it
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
	Age     *float64 `json:"age"` // plant seconds since it was last good; nil if it never was
}

// Mover is a mover's speed before and after the projector.
type Mover struct {
	Name     string   `json:"name"`
	Asked    float64  `json:"asked"`
	Command  float64  `json:"command"`
	Proposed *float64 `json:"proposed"` // by the learned policy, in charge or not; nil if that is not being asked
	Flow     float64  `json:"flow"`     // an estimate: from drive power if that tells, and otherwise from the speed alone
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
