package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/flyball-control/flyball/plant"
)

// Format is the version of the policy file that this release reads and writes.
const Format = 1

// Header begins every policy file.
type Header struct {
	Format int     `json:"format"`
	Kind   string  `json:"kind"`
	Period float64 `json:"period"` // seconds between decisions
}

// Frozen is a trained policy of any family, as its JSON file holds it.
type Frozen interface {
	// Check returns what is wrong with one that has just been decoded. The other methods need one that has passed.
	Check() error
	// Bind returns a fresh instance for a plant, or why the two do not fit.
	Bind(p *plant.Plant) (Policy, error)
	// NeedsPower reports whether it reads the drives' power.
	NeedsPower() bool
	// Model returns the agent of a mover, or the first for "".
	Model(mover string) (Model, error)
	// Describe writes a line of two tab-separated cells for each fact about it.
	Describe(w io.Writer)
	Encode() ([]byte, error)
}

// Parse reads the text of a policy file into the empty policy of its kind.
func Parse(text []byte, kinds map[string]Frozen) (Frozen, error) {
	var header Header
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, fmt.Errorf("not a whole policy file: %w", err)
	}
	frozen := kinds[header.Kind]
	if header.Format != Format || frozen == nil {
		return nil, fmt.Errorf("this release reads policies of the kinds %q in format %d, not %q in format %d",
			slices.Sorted(maps.Keys(kinds)), Format, header.Kind, header.Format)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(frozen); err != nil {
		return nil, err
	}
	return frozen, frozen.Check()
}

// Pairs lists some named figures, each after a comma.
func Pairs(figures map[string]float64) (text string) {
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		text += fmt.Sprintf(", %s %v", key, figures[key])
	}
	return text
}
