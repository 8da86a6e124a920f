package condition

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flyball-control/flyball/internal/cores"
	"github.com/flyball-control/flyball/maintain/monitor"
)

// Folds is a way to split the data in five.
type Folds string

// The ways. Neighbouring windows are alike, so each is a harder test than the one before.
const (
	Shuffled   Folds = "shuffled"   // at random
	Blocks     Folds = "blocks"     // by groups, in turn
	Contiguous Folds = "contiguous" // into fifths
)

const folds = 5

// Failures are the ways in which a sensor is made to fail:
// it gives nothing, zero, its first value, or white noise with its usual mean and deviation.
var Failures = []string{"dead", "zero", "stuck", "noise"}

// Evaluation is how models did on rows that they had not seen.
type Evaluation struct {
	Targets []monitor.Target
	Sensors []string
	Scores  []Score // by target
	Masked  int     // rows in which a sound sensor was masked
	// Failed, if it was asked for, has the same for each sensor and each of its Failures.
	Failed [][][]Score
}

// Evaluate trains a model on each four of five folds, and tries it on the fifth.
func Evaluate(ctx context.Context, d *Data, way Folds, seed uint64, failures bool) (*Evaluation, error) {
	outline, err := d.outline()
	if err != nil {
		return nil, err
	}
	order := rand.New(rand.NewPCG(seed, 0x666f6c6473)).Perm(len(d.Rows))
	fold := make([]int, len(d.Rows))
	for r, row := range d.Rows {
		switch way {
		case Shuffled:
			fold[r] = order[r] % folds
		case Blocks:
			fold[r] = row.Group % folds
		case Contiguous:
			fold[r] = folds * r / len(d.Rows)
		}
	}
	models, err := cores.Map(ctx, folds, func(k int) (*monitor.Model, error) {
		var rows []Row
		for r, row := range d.Rows {
			if fold[r] != k {
				rows = append(rows, row)
			}
		}
		m := *outline
		m.Sensors = slices.Clone(m.Sensors)
		if err := fit(ctx, &m, rows, seed); err != nil {
			return nil, fmt.Errorf("without fold %d of %d: %w", k+1, folds, err)
		}
		return &m, nil
	})
	if err != nil {
		return nil, err
	}

	e := &Evaluation{Targets: outline.Targets, Sensors: d.Sensors}
	e.Scores, e.Masked = d.try(models, fold, func([][]float32) {})
	if failures {
		e.Failed, err = cores.Map(ctx, len(d.Sensors), func(sensor int) (all [][]Score, _ error) {
			for _, failure := range Failures {
				scores, _ := d.try(models, fold, d.spoiler(sensor, failure))
				all = append(all, scores)
			}
			return all, nil
		})
	}
	return e, err
}

// try predicts each row by its fold's model, after spoil has replaced any of its windows.
func (d *Data) try(models []*monitor.Model, fold []int, spoil func(windows [][]float32)) (scores []Score, masked int) {
	var predictors []*monitor.Predictor
	for _, m := range models {
		predictors = append(predictors, m.NewPredictor())
	}
	for _, target := range models[0].Targets {
		scores = append(scores, newScore(len(target.Classes)))
	}
	for r, row := range d.Rows {
		windows := slices.Clone(row.Windows)
		spoil(windows)
		prediction := predictors[fold[r]].Predict(windows)
		for t, class := range row.classes(models[0]) {
			scores[t].add(class, prediction.Beliefs[t])
		}
		masked += min(1, len(prediction.Masked))
	}
	return scores, masked
}

func (d *Data) spoiler(sensor int, failure string) func(windows [][]float32) {
	var samples []float64
	for r := 0; r < len(d.Rows); r += 1 + len(d.Rows)/5000 {
		for _, x := range d.Rows[r].Windows[sensor] {
			if !math.IsNaN(float64(x)) {
				samples = append(samples, float64(x))
			}
		}
	}
	mean, deviation := stat.MeanStdDev(samples, nil)
	rng, spoilt := rand.New(rand.NewPCG(1, uint64(sensor))), make([]float32, d.Window)
	return func(windows [][]float32) {
		for k := range spoilt {
			switch failure {
			case "dead":
				spoilt[k] = float32(math.NaN())
			case "stuck":
				spoilt[k] = windows[sensor][0]
			case "noise":
				spoilt[k] = float32(mean + deviation*rng.NormFloat64())
			}
		}
		windows[sensor] = spoilt
	}
}
