package cultural

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Mechanism is a way to choose an agent.
type Mechanism string

// The mechanisms. The caller buys, so the lowest price is the best.
const (
	ContractNet Mechanism = "contract_net" // all are called once and name their costs
	English     Mechanism = "english"      // the price falls until at most one still bids
	Dutch       Mechanism = "dutch"        // the price rises until someone bids
	Planning    Mechanism = "planning"     // nobody is called: the plan says who is next
)

// Mechanisms lists them.
var Mechanisms = [...]Mechanism{ContractNet, English, Dutch, Planning}

func (m Mechanism) auction() bool { return m == English || m == Dutch }

// Method is a mechanism and, for an auction, its ladder of prices.
type Method struct {
	Mechanism Mechanism `json:"mechanism"`
	Floor     int       `json:"floor,omitempty"`  // the lowest price
	Step      int       `json:"step,omitempty"`   // from one price to the next
	Rounds    int       `json:"rounds,omitempty"` // the number of prices
}

// MaxRounds bounds an auction.
const MaxRounds = 20

func (m *Method) parameters() [3]*int { return [3]*int{&m.Floor, &m.Step, &m.Rounds} }

func (m Method) String() string {
	if !m.Mechanism.auction() {
		return string(m.Mechanism)
	}
	var prices []int
	for k := range m.Rounds {
		prices = append(prices, m.Floor+k*m.Step)
	}
	return fmt.Sprint(m.Mechanism, " ", prices)
}

// Call asks agents for bids.
type Call struct {
	Price float64 // an agent bids if its cost is no higher; +Inf asks it to name its cost
	Only  int     // the agent that is offered the work, and by bidding takes it; or Everyone
}

// Everyone stands for all the agents, and Nobody for none.
const (
	Everyone = -1
	Nobody   = -2
)

// Bid is an agent's answer. Agents are numbered in the order of the plan, which also breaks ties.
type Bid struct {
	Agent int
	Cost  float64
}

// Settle runs a method among some agents, and returns the winner or Nobody. Ask makes a call and returns the bids.
// It is the one statement of the mechanisms: the cost model runs it on paper, and a coordinator over a broker.
//
// An auction that draws no bid gives way to a contract net. Whoever is chosen must then take an
// offer, so that a bidder that has since died gets nothing, and the next in line is tried.
func (m Method) Settle(agents int, ask func(Call) []Bid) (winner int) {
	var line []Bid
	for round := range m.Rounds {
		if m.Mechanism == English {
			round = m.Rounds - 1 - round
		}
		bids := ask(Call{float64(m.Floor + round*m.Step), Everyone})
		if len(bids) > 0 {
			line = bids
		}
		if m.Mechanism == English && len(bids) <= 1 || m.Mechanism == Dutch && len(bids) > 0 {
			break
		}
	}
	slices.SortFunc(line, func(a, b Bid) int { return a.Agent - b.Agent })
	switch {
	case m.Mechanism == Planning:
		for agent := range agents {
			line = append(line, Bid{Agent: agent})
		}
	case len(line) == 0:
		line = ask(Call{math.Inf(1), Everyone})
		slices.SortFunc(line, func(a, b Bid) int { return cmp.Or(cmp.Compare(a.Cost, b.Cost), a.Agent-b.Agent) })
	}
	for _, next := range line {
		if len(ask(Call{math.Inf(1), next.Agent})) > 0 {
			return next.Agent
		}
	}
	return Nobody
}
