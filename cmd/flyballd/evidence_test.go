package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/archive"
	"github.com/flyball-control/flyball/audit/logfile"
	"github.com/flyball-control/flyball/audit/ship"
	"github.com/flyball-control/flyball/edge/panel"
	"github.com/flyball-control/flyball/internal/testkit/peer"
	"github.com/flyball-control/flyball/internal/testkit/sitetest"
)

var kills = flag.Int("kills", 15, "in TestKillsLoseNothingButTheLastSecond")

const asCollector = "FLYBALLD_TEST_AS_COLLECTOR"

func collect(url, path, key string) {
	config := archive.CollectConfig{Broker: ship.Broker{URL: url}, Path: path, Trust: []string{key}}
	panic(archive.Collect(context.Background(), config))
}

func exported(t *testing.T, path string, key ...audit.Key) string {
	t.Helper()
	log, err := logfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var all strings.Builder
	if v, err := log.Verify("cip-1", key...); err != nil || !v.OK() || len(log.Controllers()) != 1 {
		t.Fatal(v, err, log.Controllers())
	}
	for r, err := range log.Records("cip-1") {
		if err != nil {
			t.Fatal(err)
		}
		encoded, _ := r.MarshalBinary()
		all.Write(encoded)
	}
	return all.String()
}

func TestKillsLoseNothingButTheLastSecond(t *testing.T) {
	sleeps(t)
	path, addr := sitetest.Write(t, "cip"), sitetest.FreeAddress(t)
	state, archivePath := filepath.Join(filepath.Dir(path), "state"), filepath.Join(t.TempDir(), "archive.db")
	serve(t, sitetest.Open(t, path))
	run := func(cmd *exec.Cmd) (kill func()) {
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return func() {
			if err := errors.Join(cmd.Process.Kill(), cmd.Wait()); fmt.Sprint(err) != "signal: killed" {
				t.Fatalf("%v had ended by itself: %v", cmd.Args, err)
			}
		}
	}
	var controller *exec.Cmd

	var deaths []time.Time
	starters := []func() func(){
		func() func() {
			controller = daemon(t, path, "--speed=10", "--set=simulated=true", "--set=mqtt.url=tcp://"+addr)
			kill := run(controller)
			return func() {
				_, err := client(path).Status(t.Context())
				at := time.Now()
				kill()
				if err == nil { // otherwise it had not begun to scan
					deaths = append(deaths, at)
				}
			}
		},
		func() func() { return peer.Mosquitto(t, addr, "allow_anonymous true") },
		func() func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "tcp://"+addr, archivePath,
				filepath.Join(state, "controller.pub"))
			cmd.Env = append(os.Environ(), asCollector+"=1")
			return run(cmd)
		},
	}
	killers := []func(){starters[0]()}
	await(t, path, func(*panel.Status) bool { return true })
	killers = append(killers, starters[1](), starters[2]())
	random := rand.New(rand.NewPCG(1, 1))
	for range *kills {
		time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
		k := random.IntN(3)
		killers[k]()
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		killers[k] = starters[k]()
	}
	await(t, path, func(s *panel.Status) bool { return s.Backlog == 0 && s.UnixTime > float64(time.Now().Unix()-1) })
	terminate(t, controller)
	killers[2]()

	key, err := audit.ReadKeys(filepath.Join(state, "controller.pub"))
	if err != nil || exported(t, archivePath, key...) != exported(t, state, key...) {
		t.Fatalf("the archive is not the journal; %v", err)
	}
	all, worst := records(t, path), time.Duration(0)
	for _, at := range deaths {
		next := slices.IndexFunc(all, func(r *audit.Record) bool {
			return r.Event != nil && r.Event.Kind == audit.RecoveryEvent && r.Wall.After(at)
		})
		if next < 1 ||
			!strings.Contains(all[next].Event.Text, fmt.Sprintf("after record %d is lost", all[next-1].Seq)) {
			t.Fatalf("no restart owns up to the kill at %v", at)
		}
		worst = max(worst, at.Sub(all[next-1].Wall))
	}
	t.Logf("%d kills, %d of a scanning controller; %d records; the last before a kill was at most %v old", *kills,
		len(deaths), len(all), worst)
	if worst > time.Second || len(deaths) == 0 {
		t.Fail()
	}
}

// The kernel refuses every write to a file, as on a full disk.
func TestFullDiskKeepsTheRunUnderControlAndStartsNoOther(t *testing.T) {
	sleeps(t)
	path := sitetest.Write(t, "cip")
	plant := serve(t, sitetest.Open(t, path))
	controller := daemon(t, path, "--speed=10", "--set=simulated=true")
	until, _ := start(t, controller)
	until("msg=running")
	limit := func(bytes uint64) {
		err := unix.Prlimit(controller.Process.Pid, unix.RLIMIT_FSIZE,
			&unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
	limit(0)
	until("alarm journal is unacknowledged")
	since := await(t, path, func(*panel.Status) bool { return true }).UnixTime
	status := await(t, path, func(s *panel.Status) bool { return s.UnixTime > since+2 })
	if status.State != audit.Running || !plant.on() {
		t.Fatalf("the run did not go on: %+v", status)
	}
	if _, err := client(path).Command(t.Context(), panel.Command{Action: panel.Stop}); err != nil {
		t.Fatal(err)
	}
	await(t, path, func(s *panel.Status) bool { return slices.Contains(s.Unmet, "the journal cannot store records") })
	limit(unix.RLIM_INFINITY)
	await(t, path, func(s *panel.Status) bool { return !slices.Contains(s.Unmet, "the journal cannot store records") })
	terminate(t, controller)

	all := scans(t, path)
	for k, r := range all[1:] {
		if r.Plant-all[k].Plant != time.Duration(r.Scan.Elapsed)*time.Second {
			t.Fatalf("scans are missing before record %d", r.Seq)
		}
	}
}
