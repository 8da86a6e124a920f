package edge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/bank"
	"github.com/flyball-control/flyball/internal/buslock"
)

// safePatience is how long MakeSafe goes on trying, which covers opening a secure session.
const safePatience = 3 * time.Second

// MakeSafe writes the safe values for a controller that has ended, and says what it did. It needs nothing of the
// state folder. It writes nothing if that controller was only observing, nor to a device that another process holds.
func MakeSafe(s *site.Site) (string, error) {
	// The latch has the mode that the controller was really in, even if the site file has been changed since.
	l, err := readLatch(s.StateDir)
	if err == nil && l.Mode == audit.Observe || s.Control.Mode == audit.Observe && (err != nil || l.SiteMode != audit.Observe && !l.Active) {
		return "nothing was written, because the mode is observe", nil
	}
	devices, err := bank.Open(s.Bank())
	if err != nil {
		return "", err
	}
	defer devices.Close()

	unsafe, errs := slices.Repeat([]bool{true}, len(s.Devices)), make([]error, len(s.Devices))
	for end := time.Now().Add(safePatience); ; time.Sleep(100 * time.Millisecond) {
		for d, err := range devices.Release(unsafe) {
			if !unsafe[d] {
				continue
			}
			if errs[d] = nil; err != nil {
				errs[d] = fmt.Errorf("%s did not confirm its safe values: %w", s.Devices[d].Name, err)
			}
			unsafe[d] = err != nil && !errors.Is(err, buslock.ErrBusy)
		}
		if !slices.Contains(unsafe, true) || time.Now().After(end) {
			return "every output is at its safe value", errors.Join(errs...)
		}
	}
}
