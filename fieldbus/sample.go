package fieldbus

import (
	"fmt"
	"slices"
)

// Sample is one reading of an input tag. The zero value is not good.
type Sample struct {
	Raw     uint64
	Value   float64 // scaled and finite; it means nothing unless Quality is Good
	Quality Quality
}

// Quality says whether a sample may be used and, if not, why.
// Logs store the numbers, so new ones go at the end.
type Quality uint8

// Input validation adds Implausible and Frozen to what the drivers report.
const (
	Unread      Quality = iota // the device did not answer
	Good                       // the only one that may be used
	BrokenWire                 // the current loop is open, or the signal is under its range
	OverRange                  // the signal is over its range
	Implausible                // the plant cannot have got there
	Frozen                     // a noisy signal has stopped moving
	UnderRange                 // the value is under the tag's range
	NoData                     // the device says that it has no value, or gives one that is not a number
	Stale                      // the device answers, but the heartbeat behind it has stopped
)

var qualityNames = []string{
	"unread", "good", "broken-wire", "over-range", "implausible", "frozen", "under-range", "no-data", "stale",
}

func (q Quality) String() string {
	if int(q) < len(qualityNames) {
		return qualityNames[q]
	}
	return fmt.Sprintf("quality(%d)", uint8(q))
}

// MarshalText returns the quality's name.
func (q Quality) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (q *Quality) UnmarshalText(text []byte) error {
	i := slices.Index(qualityNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown quality %q", text)
	}
	*q = Quality(i)
	return nil
}
