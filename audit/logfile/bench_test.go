package logfile_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/audittest"
	"github.com/flyball-control/flyball/audit/logfile"
)

const day = 86400

// A log is written as a controller writes it: each record is a signed batch of its own until it is merged.
func BenchmarkLog(b *testing.B) {
	for _, c := range []struct{ days, snapshotsADay int }{{1, 1}, {1, 100}, {10, 1}} {
		b.Run(fmt.Sprintf("days=%d/snapshots=%d", c.days, c.snapshotsADay), func(b *testing.B) {
			dir := b.TempDir()
			path, export, count := filepath.Join(dir, "journal.db"), filepath.Join(dir, "log.jsonl"), c.days*day
			store(b, path, new(audittest.NewChain(b, "cip-1", 1)), count, func(n int) audit.Record {
				if n%(day/c.snapshotsADay) == 0 {
					return audittest.Snapshot(fmt.Sprint(n), 80<<10)
				}
				return audittest.Scan(n)
			})
			log := open(b, path)
			f, err := os.Create(export)
			must(b, err)
			must(b, log.WriteJSONL(f, log.Controllers()))
			must(b, f.Close())

			for _, file := range []string{path, export} {
				b.Run("verify"+filepath.Ext(file), func(b *testing.B) {
					for b.Loop() {
						if v, err := open(b, file).Verify("cip-1"); err != nil || !v.OK() {
							b.Fatal(v, err)
						}
					}
					info, err := os.Stat(file)
					must(b, err)
					b.ReportMetric(float64(info.Size())/float64(count), "B/record")
				})
			}
			b.Run("export.jsonl", func(b *testing.B) {
				for b.Loop() {
					must(b, log.WriteJSONL(io.Discard, log.Controllers()))
				}
			})
			b.Run("export.csv", func(b *testing.B) {
				for b.Loop() {
					must(b, log.WriteCSV(io.Discard, log.Controllers(), logfile.Filter{}))
				}
			})
		})
	}
}
