package peer

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Mosquitto serves MQTT at a loopback address, with further lines of configuration, until kill is called or the
// test ends.
func Mosquitto(tb testing.TB, addr, settings string) (kill func()) {
	tb.Helper()
	host, port, err := net.SplitHostPort(addr)
	me, userErr := user.Current() // or, started by root, it becomes a user who cannot read the test's files
	if err != nil || userErr != nil {
		tb.Fatal(err, userErr)
	}
	config := filepath.Join(tb.TempDir(), "mosquitto.conf")
	cmd := exec.Command(Program(tb, "mosquitto"), "-c", config)
	text := fmt.Appendf(nil, "listener %s %s\nuser %s\n%s\n", port, host, me.Username, settings)
	if err = os.WriteFile(config, text, 0o600); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	tb.Cleanup(kill)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			return kill
		}
		if time.Now().After(deadline) {
			tb.Fatalf("mosquitto does not listen: %v", err)
		}
	}
}
