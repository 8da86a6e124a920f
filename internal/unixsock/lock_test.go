package unixsock

import (
	"errors"
	"testing"
)

func TestOneHolderAtATime(t *testing.T) {
	name := t.TempDir()
	for range 2 {
		lock, err := Lock(name)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(name); !errors.Is(err, ErrLocked) {
			t.Errorf("a second holder got %v", err)
		}
		other, err := Lock(name + "x")
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(lock.Close(), other.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
