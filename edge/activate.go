package edge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/policy/registry"
)

// policies lists the site's. A damaged file is left out, and flyball policy list names it.
func (s *scanner) policies() ([]panel.Policy, error) {
	now, err := s.booted.ReloadWithoutPolicy()
	if err != nil {
		return nil, err
	}
	all, _ := now.Policies.List()
	list := []panel.Policy{}
	for _, p := range all {
		with, err := now.With(p)
		list = append(list, panel.Policy{Hash: p.Hash, File: filepath.Base(p.Path), Certified: err == nil && with.Uncertified == nil})
	}
	return list, nil
}

// activate is flyball policy activate, for a policy that is in the registry already. The reload that it ends in is what the journal has.
func (s *scanner) activate(ctx context.Context, c panel.Command) panel.Answer {
	var reloaded panel.Answer
	now, err := s.booted.ReloadWithoutPolicy()
	if err == nil {
		all, _ := now.Policies.List()
		k := slices.IndexFunc(all, func(p *registry.Policy) bool { return strings.EqualFold(p.Hash, c.Target) })
		if err = fmt.Errorf("the site has no policy with the hash %q", c.Target); k >= 0 {
			err = now.Activate(all[k], registry.Activation{Who: c.Who, Reason: c.Reason}, func() error {
				if reloaded = s.Command(ctx, panel.Command{Action: panel.Reload, Who: c.Who, Reason: c.Reason}); reloaded.Refused {
					return errors.New(reloaded.Text)
				}
				return nil
			})
		}
	}
	if err == nil || reloaded.Refused {
		return reloaded
	}
	return s.submit(&request{Command: c, ctx: ctx, refusal: err})
}
