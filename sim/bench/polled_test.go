package bench

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/internal/testkit/sitetest"
	"github.com/flyball-control/flyball/sim/fault"
)

func polledFaces(t *testing.T) []face {
	s := sitetest.Open(t, sitetest.Write(t, "cip-plc"))
	return New(s, Options{Polled: true}).faces()
}

func TestPolledPlantStepsOnceAScanInWhateverOrderItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faces := polledFaces(t)
		began := faces[0].Now()
		for scan, order := range [][]int{{0, 1}, {0, 1}, {1, 0}, {0, 1}, {0}, {0}, {0, 1}, {1, 0}} {
			for _, device := range order {
				time.Sleep(time.Minute)
				faces[device].Poll()
				got := faces[device].Now().Sub(began)
				if got != time.Duration(scan+1)*time.Second {
					t.Fatalf("in scan %d, device %d is at %v", scan+1, device, got)
				}
			}
		}
	})
}

func TestPolledPlantOutlastsAFaultThatKeepsReadsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		io := polledFaces(t)[0]
		io.Poll()
		began := io.Now()
		io.Inject(Fault{Kind: fault.Replug, Target: "io", Seconds: 5})
		for range 600 {
			time.Sleep(100 * time.Millisecond)
			io.Active(fault.Replug) // as its server does
		}
		passed := io.Now().Sub(began)
		if io.Active(fault.Replug) || passed != 5*time.Second {
			t.Errorf("%v have passed in the plant", passed)
		}
	})
}
