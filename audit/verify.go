package audit

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// Verification is the outcome of checking one history.
type Verification struct {
	Controller    string
	Signed        uint64    // records 1 to Signed are intact and covered by a good signature
	SignedWall    time.Time // of record Signed, by the controller's clock
	SignerChecked bool      // the history's key is one of those given
	Simulated     bool      // at least one record is marked so
	FirstBad      uint64    // 0 if there is no problem, or it lies in no one record
	Problem       string    // empty if there is none
}

// OK reports whether the history has records, and all of them are intact and signed.
// Unless SignerChecked is true as well, anyone could have made it.
func (v Verification) OK() bool { return v.Problem == "" && v.Signed > 0 }

// String gives the outcome in plain sentences.
func (v Verification) String() string {
	var s strings.Builder
	switch {
	case v.OK():
		fmt.Fprintf(&s, "%s: verified.", v.Controller)
	case v.FirstBad > 0:
		fmt.Fprintf(&s, "%s: FAILED. The first bad record is %d: %s.", v.Controller, v.FirstBad, v.Problem)
	default:
		fmt.Fprintf(&s, "%s: FAILED: %s.", v.Controller, cmp.Or(v.Problem, "it has no records"))
	}
	if v.Signed == 0 {
		s.WriteString(" No record is covered by a good signature.")
		return s.String()
	}
	fmt.Fprintf(&s, " The signed history reaches record %d, at %s.", v.Signed, v.SignedWall.UTC().Format(time.RFC3339))
	if v.SignerChecked {
		s.WriteString(" The signer matches a given key.")
	} else {
		s.WriteString(" The signer is unchecked, since no key was given.")
	}
	if v.Simulated {
		s.WriteString(" It holds simulated records.")
	}
	return s.String()
}

// Verify checks a whole history, up to its first problem. An error from entries is a problem with the next record.
// name and key are what the log claims. If any keys are trusted, the history's must be one of them.
func Verify(name, key string, entries iter.Seq2[Entry, error], trusted ...Key) Verification {
	v := Verification{Controller: name}
	if bad, err := v.check(key, entries, trusted); err != nil {
		v.FirstBad, v.Problem = bad, err.Error()
	}
	return v
}

func (v *Verification) check(keyText string, entries iter.Seq2[Entry, error], trusted []Key) (bad uint64, err error) {
	key, err := ParseKey(keyText)
	if err != nil {
		return 1, errors.New("the history does not open with the controller's public key")
	}
	if m := historyName.FindStringSubmatch(v.Controller); m == nil || m[1] != key.name {
		return 1, fmt.Errorf("the history's key belongs to %s", key.name)
	}
	v.SignerChecked = slices.ContainsFunc(trusted, func(k Key) bool { return k.text == key.text })
	if len(trusted) > 0 && !v.SignerChecked {
		return 1, fmt.Errorf("the history's key, %s, is not a given key", key)
	}
	head := Origin(key)
	for e, err := range entries {
		if err != nil {
			return head.Seq + 1, err
		}
		head = head.Next(e.Encoded)
		if e.Record.Seq != head.Seq {
			return head.Seq, errOutOfPlace(e.Record.Seq, head.Seq)
		}
		if e.Head != head {
			return head.Seq, errors.New("it does not match its hash")
		}
		v.Simulated = v.Simulated || e.Record.Simulated
		if e.Signed == "" {
			continue
		}
		if err := head.Verify(e.Signed, key); err != nil {
			return v.Signed + 1, err
		}
		v.Signed, v.SignedWall = head.Seq, e.Record.Wall
	}
	if head.Seq > v.Signed {
		return v.Signed + 1, fmt.Errorf("no signature covers records %d to %d", v.Signed+1, head.Seq)
	}
	return 0, nil
}
