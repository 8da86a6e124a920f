package report

import (
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/runs"
)

// Follow judges the runs of a growing history that come after a record, began after a time, and have ended.
// It returns the record to go on from. It takes the log on trust, so its verdicts are advice and not evidence.
func Follow(log *logfile.Log, history string, after uint64, from time.Time) (results []Result, next uint64, _ error) {
	calibrations, err := runs.ReadCalibrations(log.Path())
	if next = after; err != nil {
		return nil, after, err
	}
	open := false
	records := func(yield func(*audit.Record, error) bool) {
		for rec, err := range log.RecordsAfter(history, after) {
			if err == nil {
				switch {
				case rec.Snapshot != nil:
					next, open = rec.Seq-1, rec.Snapshot.Run != ""
				case rec.Scan != nil && !rec.Scan.State.Active():
					open = false
				}
				if !open {
					next = rec.Seq
				}
			}
			if !yield(rec, err) {
				return
			}
		}
	}
	for run, err := range runs.Split(records, logfile.Filter{From: from}, nil) {
		if err != nil {
			return results, after, err
		}
		if calibrations.Correct(run); run.End != runs.Unfinished {
			results = append(results, newSection(run, audit.Verification{Controller: history, Signed: run.LastSeq}, false).Result)
		}
	}
	return results, next, nil
}
