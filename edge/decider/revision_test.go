package decider_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/replay"
	"github.com/flyball-control/flyball/edge/control"
	"github.com/flyball-control/flyball/edge/decider"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/examples"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
	"github.com/flyball-control/flyball/sim/bench" //nolint:depguard // it records the stored logs
)

var record = flag.Bool("record", false, "store the logs of this revision that are missing")

const remedy = "if the decision function was meant to change, raise control.Revision, " +
	"empty edge/decider/testdata, and run: go test ./edge/decider -record"

// Replay calls a log wrong if it has this revision and differs. So decisions may change only with the revision.
func TestDecisionsAreThoseOfTheRevision(t *testing.T) {
	for _, template := range []string{"cip-plc", "bulk", "station"} {
		t.Run(template, func(t *testing.T) {
			name := fmt.Sprintf("testdata/revision-%d-%s.jsonl.zst", control.Revision, template)
			stored := rehearsal.Must(filepath.Abs(name))
			if _, err := os.Stat(stored); err != nil && *record {
				recordRun(t, template, stored)
			}
			log := openCompressed(t, stored)
			replayer := replay.Replayer{Open: decider.Opener(nil), Revision: control.Revision}
			var total replay.Total
			for s, err := range replayer.Stretches(log.Records(log.Controllers()[0])) {
				rehearsal.Check(err)
				total.Add(s)
				if s.Problem != "" {
					t.Fatalf("%s: %s\n%s", s.Name(), s.Problem, remedy)
				}
			}
			if total.Runs != 1 || total.Agreed < 200 {
				t.Errorf("the log is too short to tell: %v", total)
			}
		})
	}
}

func openCompressed(t *testing.T, path string) *logfile.Log {
	t.Helper()
	compressed, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, remedy)
	}
	z := rehearsal.Must(zstd.NewReader(nil))
	defer z.Close()
	export := filepath.Join(t.TempDir(), "log.jsonl")
	rehearsal.Check(os.WriteFile(export, rehearsal.Must(z.DecodeAll(compressed, nil)), 0o600))
	log := rehearsal.Must(logfile.Open(export))
	t.Cleanup(func() { log.Close() })
	return log
}

// recordRun stores the log of one run of a template, with upsets.
func recordRun(t *testing.T, template, path string) {
	t.Helper()
	t.Chdir(t.TempDir()) // so that the log names no folder
	sitePath := rehearsal.Must(examples.Write(template, ".", examples.Options{}))
	s := rehearsal.Must(bench.Apart(rehearsal.Must(site.Load(sitePath, nil)), "."))
	options := bench.Options{Seed: 1, Runs: 1, Seconds: 240}
	rehearsal.Check(rehearsal.Run(t.Context(), s, new(bench.Lockstep), options, nil))
	log := rehearsal.Must(logfile.Open(s.StateDir))
	defer log.Close()
	var export bytes.Buffer
	rehearsal.Check(log.WriteJSONL(&export, log.Controllers()))
	z := rehearsal.Must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression)))
	rehearsal.Check(os.WriteFile(path, z.EncodeAll(export.Bytes(), nil), 0o644))
}
