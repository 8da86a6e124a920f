package journal

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/audit/internal/audittest"
)

func TestLockstepKeepsEveryRecordThroughAStalledDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scans = queueLength + 1000
		dir := t.TempDir()
		mended := make(chan struct{})
		disk := &fakeDisk{write: func(write func() error) error {
			<-mended
			return write()
		}}
		j, err := OpenInLockstep(disk, dir, "cip-1", time.Now())
		must(t, err)
		appendAll(j, audittest.Scans(0, scans)...)
		time.Sleep(2 * stallLimit)
		must(t, j.Err())
		if j.Crowded() == nil {
			t.Error("the caller is not asked to wait")
		}

		close(mended)
		for progress := j.Crowded(); progress != nil; progress = j.Crowded() {
			<-progress
		}
		_, err = j.Sync(t.Context())
		must(t, err)
		must(t, j.Close())
		got := len(stored(t, dir))
		if got != len(audittest.Scans(0, scans)) {
			t.Errorf("%d records are stored", got)
		}
	})
}
