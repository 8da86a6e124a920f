package bench

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/edge/commission"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/internal/unixsock"
)

// withDrive returns the cip site with its return pump's command on a device of its own, behind a serial device server.
func withDrive(t *testing.T) *site.Site {
	return sitetest.Load(t, "devices.io.url=tcp://"+sitetest.FreeAddress(t), "devices.drive.url=rtu+tcp://"+sitetest.FreeAddress(t),
		"devices.drive.profile=generic", "devices.drive.unit=1", "devices.drive.numbering=from-0", "devices.drive.own_watchdog=true",
		"tags.return_command.device=drive", "tags.return_command.area=holding-register", "tags.return_command.type=float32", "tags.return_command.output=true",
		"tags.hours.device=drive", "tags.hours.area=input-register", "tags.hours.type=uint16", "tags.hours.address=0")
}

func TestLoopCheckEndsOnTimeWhileItsTerminalIsBlocked(t *testing.T) {
	s := withDrive(t)
	plant := New(s, Options{Clock: WallClock(1)})
	servers, err := plant.Listen(false)
	serve(t, servers, err)
	check, err := commission.NewLoopCheck(s, []string{"return_run=on"}, 300*time.Millisecond, 0.5)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(check.String(), "every other output of drive, io") {
		t.Errorf("the speed on the drive is not made safe: %s", check)
	}
	type sight struct {
		outputs []float64
		reading error
	}
	seen := make(chan sight, 1)
	err = check.Run(t.Context(), "", func() bool { return true }, func(commission.Display) {
		outputs := plant.Outputs()
		reader, err := commission.NewWatcher(s, []string{"hours"})
		if err == nil {
			reader.Poll()
			err = errors.Join(reader.Err(), reader.Close())
		}
		seen <- sight{outputs, err}
		<-t.Context().Done()
	})
	during := <-seen
	if err != nil || slices.Max(during.outputs) != 1 || slices.Max(plant.Outputs()) != 0 {
		t.Errorf("the outputs were %v and then %v: %v", during.outputs, plant.Outputs(), err)
	}
	if !errors.Is(during.reading, unixsock.ErrLocked) {
		t.Errorf("a second master on the serial device server got %v", during.reading)
	}
}
