package buslock

import (
	"errors"
	"testing"
)

func TestOneHolderAtATime(t *testing.T) {
	name := t.TempDir()
	for range 2 {
		lock, err := Take(name)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Take(name); !errors.Is(err, ErrBusy) {
			t.Errorf("a second holder got %v", err)
		}
		other, err := Take(name + "x")
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(lock.Close(), other.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
