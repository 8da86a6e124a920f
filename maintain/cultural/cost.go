package cultural

// Case is what one piece of work would cost each agent, in the order of the plan.
// Unable stands for one that cannot do it.
type Case []float64

// Unable is the cost of an agent that never bids.
const Unable = -1

// Tally counts the messages of one step.
type Tally struct {
	Calls   int `json:"calls"`
	Bids    int `json:"bids"`
	Results int `json:"results"`
}

// Predict returns who wins a case by a method, and with how many messages.
func (m Method) Predict(costs Case) (winner int, t Tally) {
	room := make([]Bid, 0, (m.Rounds+2)*len(costs)) // for every round's bids, in one allocation
	winner = m.Settle(len(costs), func(call Call) []Bid {
		bids := room
		for agent, cost := range costs {
			if call.Only != Everyone && call.Only != agent {
				continue
			}
			t.Calls++
			if cost != Unable && cost <= call.Price {
				bids = append(bids, Bid{agent, cost})
			}
		}
		t.Bids += len(bids)
		room = bids[len(bids):]
		return bids
	})
	if winner != Nobody {
		t.Results = len(costs)
	}
	return winner, t
}

// Effort is what each act of a mechanism costs.
type Effort struct {
	Setup, Choice, Preparation float64 // processing: once, once, and for each bid
	Call, Bid, Result          float64 // communication: for each message
}

// Weights are those of the objective's three terms.
type Weights struct {
	Processing    float64 `toml:"processing"`
	Communication float64 `toml:"communication"`
	Excess        float64 `toml:"excess"` // the winner's cost above the best agent's
}

// Cost returns the mean cost of a method over a step's cases.
func (s *Scenario) Cost(step int, m Method) (cost float64) {
	e, cases := s.Efforts[m.Mechanism], s.Steps[step].Cases
	for _, costs := range cases {
		winner, t := m.Predict(costs)
		cost += s.Weights.Processing * (e.Setup + e.Choice + e.Preparation*float64(t.Bids))
		messages := e.Call*float64(t.Calls) + e.Bid*float64(t.Bids) + e.Result*float64(t.Results)
		cost += s.Weights.Communication * messages
		if winner != Nobody {
			best := costs[winner]
			for _, other := range costs {
				if other != Unable {
					best = min(best, other)
				}
			}
			cost += s.Weights.Excess * (costs[winner] - best)
		}
	}
	return cost / float64(len(cases))
}
