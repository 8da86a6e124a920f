package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flyball-control/flyball/audit/internal/format"
	"github.com/flyball-control/flyball/audit/runs"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/plant/recipe"
)

// StepResult is the judgement of one step of a run's recipe.
type StepResult struct {
	Number        int
	Name          string
	Verdict       Verdict
	Needed, Found string
}

// limitsByStep gives each trend of a run with a recipe its limits in each step of time.
// While running they are those of the recipe's step. Otherwise they are the plant file's,
// and a store may be as low as it likes from the start or a drain until it is running again.
func limitsByStep(run *runs.Run, t Timeline, trends []*Trend) {
	limits := func(p *plant.Plant, k int) plant.Band {
		if k < len(p.Stores) {
			return p.Stores[k].Limits
		}
		return p.Movers[k-len(p.Stores)].Limits
	}
	for k, tr := range trends {
		filling := true
		for at, stage := range t.stages {
			band := tr.Limits
			if stage.Number > 0 {
				step := run.Recipe.Steps[stage.Number-1]
				filling = (filling || step.Drains()) && !t.Running[at]
				if t.Running[at] {
					band = limits(step.On(run.Plant), k)
				}
			}
			if filling && !tr.IsFlow {
				band.Low = 0
			}
			tr.ByStep = append(tr.ByStep, band)
		}
	}
}

// credit is what one step of a recipe got, in steps of time.
type credit struct {
	reached        bool
	sure, doubtful int
	atFlow         int
	unmet          [recipe.MaxNeeds]int
	drained        plant.Band // the band of the fullest store, at its lowest
}

// credits counts for each step the time in which its flows and its needs were all in their bands.
// Going back to a step undoes those after it: a rinse does not count if caustic followed it.
// Estimates that do not fit the readings prove nothing either way.
func credits(run *runs.Run, t Timeline, trends []*Trend, plausible bool) []credit {
	all := make([]credit, len(run.Recipe.Steps))
	var latest uint8
	for at, stage := range t.stages {
		if stage.Number == 0 {
			continue
		}
		if stage.Number != latest {
			clear(all[stage.Number:])
		}
		latest = stage.Number
		c := &all[latest-1]
		if !c.reached {
			c.reached = true
			c.drained = plant.Band{High: math.Inf(1)}
		}
		var level plant.Band // of the fullest store
		beyond := false
		doubtful := t.Unseen[at] || !plausible
		for _, tr := range trends {
			if tr.Limited && !tr.IsFlow {
				band := tr.Estimates[at].Band()
				level = plant.Band{Low: max(level.Low, band.Low), High: max(level.High, band.High)}
			} else if tr.Limited {
				beyond = beyond || tr.Beyond[at] && plausible
				doubtful = doubtful || tr.Doubtful[at]
			}
		}
		if level.High < c.drained.High && !t.Unseen[at] && plausible {
			c.drained = level
		}
		if !t.Running[at] || beyond {
			continue
		}
		c.atFlow++
		for n := range c.unmet {
			c.unmet[n] += int(stage.Unmet >> n & 1)
		}
		if stage.Unmet == 0 && (doubtful || stage.Unread != 0) {
			c.doubtful++
		} else if stage.Unmet == 0 {
			c.sure++
		}
	}
	return all
}

func (c *credit) judge(step *recipe.Step, volume plant.Gauge) (r StepResult) {
	grade := func(sure, possible bool) Verdict {
		if sure {
			return Pass
		} else if possible {
			return Inconclusive
		}
		return Fail
	}
	if step.Drains() {
		size := 10 * volume.Out(step.DrainTo)
		r.Needed = fmt.Sprintf("down to %v %s", volume.Round(step.DrainTo), volume.Unit)
		shown := func(litres float64) string { return format.Rounded(volume.Out(litres), size) }
		r.Found = fmt.Sprintf("%s to %s %s", shown(c.drained.Low), shown(c.drained.High), volume.Unit)
		r.Verdict = grade(c.drained.High <= step.DrainTo, c.drained.Low <= step.DrainTo)
		if math.IsInf(c.drained.High, 1) {
			r.Found = "no level that can be trusted"
		}
	} else {
		r.Needed = fmt.Sprintf("%v s at flow", step.Seconds)
		r.Found = format.Seconds(c.sure)
		enough := func(steps int) bool { return float64(steps)*plant.Period >= step.Seconds }
		r.Verdict = grade(enough(c.sure), enough(c.sure+c.doubtful))
	}
	var causes []string
	for n, need := range step.Needs {
		r.Needed += fmt.Sprintf(", with %s from %v to %v", need.Tag, need.Low, need.High)
		if c.unmet[n] > 0 {
			causes = append(causes, fmt.Sprintf("%s was outside its band for %s of the %s at flow",
				need.Tag, format.Seconds(c.unmet[n]), format.Seconds(c.atFlow)))
		}
	}
	if c.doubtful > 0 {
		causes = append(causes, format.Seconds(c.doubtful)+" more are in doubt")
	}
	r.Found = strings.Join(slices.Insert(causes, 0, r.Found), "; ")
	if !c.reached {
		r.Verdict = Fail
		r.Found = "nothing: it was not reached, or an earlier step came after it"
	}
	return r
}

func (r *Result) judgeSteps(run *runs.Run, t Timeline, trends []*Trend, plausible bool) {
	for k, c := range credits(run, t, trends, plausible) {
		step := c.judge(run.Recipe.Steps[k], run.Plant.Units.Volume)
		step.Number, step.Name = k+1, run.Recipe.Steps[k].Name
		// What the log lacks may have made up for a shortfall.
		if step.Verdict == Fail && (run.Lost || run.Err != nil || run.End == runs.Unfinished) {
			step.Verdict = Inconclusive
		}
		r.RecipeSteps = append(r.RecipeSteps, step)
		if step.Verdict != Pass && (c.reached || run.End == runs.Stopped) {
			r.find(step.Verdict, "step %d, %s, needs %s, and had %s", step.Number, step.Name, step.Needed, step.Found)
		}
	}
}
