package site

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/flyball-control/flyball/internal/tomlfile"
	"github.com/flyball-control/flyball/policy"
	"github.com/flyball-control/flyball/policy/qnet"
	"github.com/flyball-control/flyball/safety"
)

// Policy is a policy file that fits the site.
type Policy struct {
	Text   []byte
	Hash   string
	frozen *qnet.Frozen
}

// Hash returns the SHA-256 by which a policy file is known, in hex.
func Hash(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// NewPolicy returns a fresh instance of the learned policy, or nil if the site has none.
func (s *Site) NewPolicy() policy.Policy {
	if s.Policy == nil {
		return nil
	}
	bound, err := s.Policy.frozen.Bind(s.Control.Plant)
	if err != nil {
		panic(err) // Load has bound the same policy to the same plant
	}
	return bound
}

func (r *reader) policy() error {
	s := &r.site
	text, err := tomlfile.Read(s.PolicyPath)
	if err != nil {
		return err
	}
	frozen, err := qnet.Parse(text)
	if err == nil {
		_, err = frozen.Bind(s.Control.Plant)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.PolicyPath, err)
	}
	if frozen.Filters.Power > 0 {
		if mover := s.withoutPower(); mover != "" {
			return fmt.Errorf("%s relies on drive power, and %s lacks a power tag here or a power law in the plant file", s.PolicyPath, mover)
		}
		s.Control.PolicyNeeds = s.Control.Power
	}
	s.Policy = &Policy{Text: text, Hash: Hash(text), frozen: frozen}
	return nil
}

// HasPower reports whether every mover's flow can be told from its drive's power.
func (s *Site) HasPower() bool { return s.withoutPower() == "" }

func (s *Site) withoutPower() (mover string) {
	for i, m := range s.Control.Plant.Movers {
		if s.Control.Power[i] == safety.Unwired || m.Power.PerFlow == 0 {
			return m.Name
		}
	}
	return ""
}
