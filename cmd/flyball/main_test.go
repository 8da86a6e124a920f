package main

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/flyball-control/flyball/internal/peer"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"flyball": main}) }

// TestScripts runs each script in testdata. One whose name starts with a peer's, as in mbpoll_sim.txtar, needs that peer.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			var peerPath string
			if name, _, needed := strings.Cut(filepath.Base(file), "_"); needed {
				peerPath = peer.Program(t, name)
			}
			testscript.Run(t, testscript.Params{
				Files: []string{file},
				Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": status, "await": await},
				Setup: func(env *testscript.Env) error {
					listener, err := net.Listen("tcp", "127.0.0.1:0")
					if err != nil {
						return err
					}
					env.Setenv("PEER", peerPath)
					env.Setenv("PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
					return listener.Close()
				},
			})
		})
	}
}

// status runs a program and checks its exit status: status 2 flyball check.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// await waits for a program in the background to make a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}
