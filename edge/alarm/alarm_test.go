package alarm

import (
	"strings"
	"testing"
	"time"
)

// Each letter of a story is a second or an action, and each letter of its states is what follows.
//
// 1 present   0 absent   x present but suppressed   a acknowledge   s shelve for 3 s   u unshelve   o,
// i out of and into service
func TestStates(t *testing.T) {
	letters := map[State]string{
		Normal:         "N",
		Unacknowledged: "U",
		Acknowledged:   "A",
		Returned:       "R",
		Shelved:        "S",
		Suppressed:     "X",
		OutOfService:   "O",
	}
	for _, c := range []struct {
		name          string
		on, off       int
		story, states string
	}{
		{"acknowledged in time", 0, 0, "01a10", "NUAAN"},
		{"gone before it was seen", 0, 0, "100a0", "URRNN"},
		{"back before it was seen", 0, 0, "101", "URU"},
		{"again after it was seen", 0, 0, "1a01", "UANU"},
		{"nothing to acknowledge", 0, 0, "a1", "NU"},
		{"on-delay", 2, 0, "110111", "NNNNNU"},
		{"off-delay stops chatter", 0, 2, "1a0010000", "UAAAAAANN"},
		{"shelving runs out", 0, 0, "1as111", "UASSSU"},
		{"gone while shelved", 0, 0, "1s000", "USSSN"},
		{"shelved ahead", 0, 0, "s1u", "SSU"},
		{"suppressed", 1, 0, "xx11ax1", "XXNUAXN"},
		{"suppression hides nothing unseen", 0, 0, "1xax", "URNX"},
		{"out of service", 0, 0, "o1a1i", "OOOOU"},
	} {
		d := Definition{OnDelay: time.Duration(c.on) * time.Second, OffDelay: time.Duration(c.off) * time.Second}
		a, got := New(d), ""
		for _, step := range c.story {
			switch step {
			case 'a':
				a.Acknowledge()
			case 's', 'u':
				if err := a.Shelve(map[rune]time.Duration{'s': 3 * time.Second}[step]); err != nil {
					t.Fatal(err)
				}
			case 'o', 'i':
				d.OutOfService = step == 'o'
				a.Redefine(d)
			default:
				a.Update(step != '0', step == 'x', time.Second)
			}
			got += letters[a.State]
		}
		if got != c.states {
			t.Errorf("%s: %s gave %s, want %s", c.name, c.story, got, c.states)
		}
	}
}

func TestShelvingIsBounded(t *testing.T) {
	for want, c := range map[string]struct {
		Definition
		d time.Duration
	}{
		"for up to":         {Definition{}, LongestShelving + 1},
		"cannot be shelved": {Definition{Essential: true}, time.Minute},
		"out of service":    {Definition{OutOfService: true}, time.Minute},
	} {
		a := New(c.Definition)
		if err := a.Shelve(c.d); err == nil || !strings.Contains(err.Error(), want) || a.State == Shelved {
			t.Errorf("got %v in the state %s, want %q", err, a.State, want)
		}
	}
}
