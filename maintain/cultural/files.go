package cultural

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/internal/tomlfile"
)

// Scheme gives steps their methods.
type Scheme struct {
	Format int               `json:"format"`
	Steps  map[string]Method `json:"steps"`
}

// For returns a step's method. Without one it is the contract net, which always finds the cheapest agent.
func (s Scheme) For(step string) Method {
	if m, ok := s.Steps[step]; ok {
		return m
	}
	return Method{Mechanism: ContractNet}
}

// ReadScheme reads a scheme's file.
func ReadScheme(path string) (s Scheme, err error) {
	if err := read(path, &s, &s.Format); err != nil {
		return s, err
	}
	return s, check(path, s.Steps)
}

func check(path string, methods map[string]Method) error {
	for step, m := range methods {
		ladder := m.Floor > 0 && m.Step > 0 && m.Rounds > 0 && m.Rounds <= MaxRounds
		bare := m == Method{Mechanism: m.Mechanism}
		auction := m.Mechanism.auction()
		if !slices.Contains(Mechanisms[:], m.Mechanism) || auction && !ladder || !auction && !bare {
			return fmt.Errorf("%s: %s: give a mechanism among %v and, only for an auction, a floor, "+
				"a step and 1 to %d rounds", path, step, Mechanisms, MaxRounds)
		}
	}
	return nil
}

// ReadBeliefs reads a belief space's file.
func ReadBeliefs(path string) (*Beliefs, error) {
	var saved Beliefs
	if err := read(path, &saved, &saved.Format); err != nil {
		return nil, err
	}
	b := NewBeliefs()
	maps.Copy(b.Kinds, saved.Kinds)
	maps.Copy(b.Exemplars, saved.Exemplars)
	return b, check(path, b.Exemplars)
}

func read(path string, into any, format *int) error {
	text, err := tomlfile.Read(path)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && (*format == Format || *format == 0) {
		return fmt.Errorf("%s: %w; give a file that flyball coord learn wrote for this purpose", path, err)
	} else if *format != Format {
		return fmt.Errorf("%s is in format %d, and this release reads format %d", path, *format, Format)
	}
	return nil
}

// Write replaces the file of a scheme or a belief space.
func Write[T Scheme | *Beliefs](path string, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(text, '\n'), 0o644)
}
