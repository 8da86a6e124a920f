package evolve

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit"
	"github.com/flyball-control/flyball/policy/grid"
)

func TestSelection(t *testing.T) {
	var p population
	for _, c := range []struct {
		why               string
		from, to, utility float64
		points            int
	}{
		{"the first", 0, 0, 1, 1},
		{"the second", 0, 1, 3, 2},
		{"on their line, however poor", 0, 0.9, 2.8, 3},
		{"outside the hull, however poor", 1, 0, 0, 4},
		{"inside, and worse than its triangle's 1.25", 0.25, 0.25, 1.24, 4},
		{"inside, and better", 0.25, 0.25, 1.26, 5},
		{"a near duplicate", 0.251, 0.25, 2, 5},
	} {
		p.learn(grid.State{From: c.from, To: c.to}, c.utility/10, c.utility)
		if len(p.Points) != c.points {
			t.Fatalf("%s: %d points, want %d", c.why, len(p.Points), c.points)
		}
	}
	if p.Points[4].Action != 0.2 {
		t.Errorf("the better duplicate's action was not kept: %v", p.Points)
	}
	p.thin(4)
	if p.utilities[1] != 3 || p.utilities[2] != 0 {
		t.Errorf("it should drop the worse of the closest pair, and not the worst of all: %v", p.utilities)
	}
}

// The best action is one minus the second level.
// Levels come in clusters, on lines and on the edges, as they do on a plant.
func TestEveryAgentLearnsASurface(t *testing.T) {
	testkit.SkipIfRaced(t)
	peers := new([]*population)
	*peers = []*population{{breeds: true, peers: peers}, {breeds: true, peers: peers}}
	agents := map[string]agent{
		"best response": &cells{learner: BestResponse},
		"gradient":      &cells{learner: Gradient},
		"momentum":      &cells{learner: Momentum},
		"dynamic":       &population{},
		"evolution":     &population{breeds: true, peers: new([]*population)},
		"donor":         (*peers)[0],
		"recipient":     (*peers)[1],
	}
	names := []string{"best response", "gradient", "momentum", "dynamic", "evolution", "donor", "recipient"}
	for _, name := range names {
		a, rng := agents[name], rand.New(rand.NewPCG(1, 2))
		for k := range 20_000 {
			s := grid.State{From: math.Round(10*rng.Float64()) / 10, To: min(1, 1.1*rng.Float64())}
			if k < 50 {
				s.From = 0.5
			}
			action := min(max(a.try(s, rng), 0), 1)
			a.learn(s, action, 3-(action+s.To-1)*(action+s.To-1))
		}
		miss := 0.0
		for _, p := range a.best().Points {
			miss += math.Abs(p.Action+p.To-1) / float64(len(a.best().Points))
		}
		_, coverage := a.best().Hull()
		if miss > 0.05 || coverage < 0.9 {
			t.Errorf("%s misses by %.3f, and covers %.2f", name, miss, coverage)
		}
	}
}

func TestTransferOffersOnlyWhatDidBetter(t *testing.T) {
	peers := new([]*population)
	*peers = []*population{{peers: peers}, {peers: peers}}
	own, donor, here := (*peers)[0], (*peers)[1], grid.State{From: 0.5, To: 0.5}
	own.learn(here, 0.5, 2)
	donor.learn(here, 0.51, 1)
	if action, ok := own.borrow(here, 0); ok {
		t.Error("it borrowed", action)
	}
	donor.learn(grid.State{From: 0.6, To: 0.5}, 0.7, 2.5)
	donor.learn(grid.State{From: 1, To: 1}, 0.6, 3)
	action, _ := own.borrow(here, 0)
	if action != 0.7 {
		t.Error("it borrowed", action)
	}
}
