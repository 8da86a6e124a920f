package runs

import (
	"iter"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/logfile"
)

// Verified checks a controller's history and returns its records. If the check is OK they end where
// it did, though the log may have grown since. Otherwise they are whatever can be read, and prove nothing.
func Verified(log *logfile.Log, controller string, keyPaths ...string) (audit.Verification, iter.Seq2[*audit.Record, error], error) {
	v, err := log.Verify(controller, keyPaths...)
	if err != nil {
		return v, nil, err
	}
	return v, func(yield func(*audit.Record, error) bool) {
		for rec, err := range log.Records(controller) {
			if !yield(rec, err) || err == nil && v.OK() && rec.Seq == v.Signed {
				return
			}
		}
	}, nil
}
