package ship

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"github.com/flyball-control/flyball/audit/broker"
	"github.com/flyball-control/flyball/audit/internal/audittest"
	"github.com/flyball-control/flyball/internal/peer"
)

// startBroker serves at addr with an empty store, until stop is called or the test ends.
type startBroker func(t *testing.T, addr string) (stop func())

func forEachBroker(t *testing.T, test func(*testing.T, startBroker)) {
	t.Parallel()
	for name, start := range map[string]startBroker{
		"embedded":  embedded,
		"mosquitto": func(t *testing.T, addr string) func() { return mosquitto(t, addr, "allow_anonymous true") },
	} {
		t.Run(name, func(t *testing.T) { test(t, start) })
	}
}

func untilCleanup(t *testing.T, stop func()) func() {
	stop = sync.OnceFunc(stop)
	t.Cleanup(stop)
	return stop
}

func embedded(t *testing.T, addr string) func() {
	b, err := broker.Start(addr, t.TempDir())
	must(t, err)
	return untilCleanup(t, b.Close)
}

// mosquitto is stopped with SIGKILL.
func mosquitto(t *testing.T, addr, settings string) func() {
	host, port, err := net.SplitHostPort(addr)
	must(t, err)
	me, err := user.Current() // or, started by root, it becomes a user who cannot read the test's files
	must(t, err)
	config := filepath.Join(t.TempDir(), "mosquitto.conf")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "listener %s %s\nuser %s\n%s\n", port, host, me.Username, settings), 0o600))
	cmd := exec.Command(peer.Program(t, "mosquitto"), "-c", config)
	must(t, cmd.Start())
	stop := untilCleanup(t, func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	audittest.Eventually(t, "mosquitto listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func freeAddr(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return l.Addr().String()
}
