package safety

import (
	"strings"
	"testing"

	"github.com/flyball-control/flyball/fieldbus"
)

var conditionTags = []fieldbus.Tag{{Name: "door", Type: fieldbus.Bool}, {Name: "bar"}, {Name: "in", Type: fieldbus.Bool}, {Name: "Samples"}}

func TestConditions(t *testing.T) {
	samples := []fieldbus.Sample{{Value: 0}, {Value: 2.5}, {Value: 1}, {Value: -3}}
	for text, want := range map[string]bool{
		"door": false, "in": true, "not door": true, "!door && bar > 2": true, "door or bar >= 2.5": true,
		"not door and bar > 3": false, "not (door and bar > 3)": true, "door == false": true, "(bar > 2) == door": false,
		"1 < bar < 2": false, "2 < bar < 3": true, "bar - (1 - Samples) < 0": true, "-(bar + Samples) * 2 == 1": true,
		"abs(Samples) > max(bar, 2)": true, "bar / 2 == 1.25": true, "bar > 5 / 2": false, "1 / (bar - 2.5) > 9": true, "bar > 1e-9\n and  true": true,
	} {
		if c, err := NewCondition(text, conditionTags); err != nil || c.Holds(samples) != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
}

func TestConditionMistakesGiveTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "write a condition",
		"bar":                         "true or false",
		"bar = 2":                     "write a condition",
		"door > 2":                    "write a condition",
		"baz > 2":                     "there is no input baz",
		"1 < 2":                       "reads no input",
		"bar % 2 == 0":                "use only",
		"all(1..99999999, # > bar)":   "use only",
		"Samples[0].Value > 1":        "use only",
		`bar == "2"`:                  "use only",
		strings.Repeat("!", 2000):     "may have 1000",
		strings.Repeat("(", 990) + "": "write a condition",
	} {
		if _, err := NewCondition(text, conditionTags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzCondition(f *testing.F) {
	f.Add("not door and abs(bar - 2) < 1.5")
	f.Fuzz(func(_ *testing.T, text string) {
		if c, err := NewCondition(text, conditionTags); err == nil {
			c.Holds(make([]fieldbus.Sample, len(conditionTags)))
		}
	})
}
