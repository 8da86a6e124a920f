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
func (in *inbox) policies() ([]panel.Policy, error) {
	now, err := in.booted.ReloadWithoutPolicy()
	if err != nil {
		return nil, err
	}
	all, _ := now.Policies.List()
	list := []panel.Policy{}
	for _, p := range all {
		with, err := now.With(p)
		certified := err == nil && with.Uncertified == nil
		list = append(list, panel.Policy{Hash: p.Hash, File: filepath.Base(p.Path), Certified: certified})
	}
	return list, nil
}

// activate is flyball policy activate, for a policy that is in the registry already.
// The journal has the reload that it ends in, or else its refusal.
func (in *inbox) activate(ctx context.Context, c panel.Command) panel.Answer {
	refuse := func(err error) panel.Answer { return in.submit(&request{Command: c, ctx: ctx, refusal: err}) }
	now, err := in.booted.ReloadWithoutPolicy()
	if err != nil {
		return refuse(err)
	}
	all, _ := now.Policies.List()
	k := slices.IndexFunc(all, func(p *registry.Policy) bool { return strings.EqualFold(p.Hash, c.Target) })
	if k < 0 {
		return refuse(fmt.Errorf("the site has no policy with the hash %q", c.Target))
	}
	var reloaded panel.Answer
	err = now.Activate(all[k], registry.Activation{Who: c.Who, Reason: c.Reason}, func() error {
		reloaded = in.Command(ctx, panel.Command{Action: panel.Reload, Who: c.Who, Reason: c.Reason})
		if reloaded.Refused {
			return errors.New(reloaded.Text)
		}
		return nil
	})
	if err != nil && !reloaded.Refused {
		return refuse(err)
	}
	return reloaded
}
