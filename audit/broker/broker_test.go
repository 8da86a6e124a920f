package broker

import (
	"strings"
	"testing"

	"github.com/flyball-control/flyball/audit/internal/audittest"
	"github.com/flyball-control/flyball/internal/uplink"
)

func TestOnlyMQTTListens(t *testing.T) {
	b, err := Start("127.0.0.1:0", t.TempDir())
	audittest.Must(t, err)
	defer b.Close()
	s := b.server
	if s.Addr() != nil || s.MonitorAddr() != nil || s.ClusterAddr() != nil || s.ProfilerAddr() != nil {
		t.Error("NATS has another listener")
	}
	_, err = Start(strings.TrimPrefix(b.URL(), "tcp://"), t.TempDir())
	audittest.WantError(t, err, "address already in use")
}

func TestRefusesToPromiseWhatItLacks(t *testing.T) {
	for _, url := range []string{"ssl://127.0.0.1:8883", "tcp://user:password@127.0.0.1"} {
		_, err := Addr(uplink.Broker{URL: url})
		audittest.WantError(t, err, "no TLS and no passwords")
	}
	_, err := Start(":0", t.TempDir()) // would be every interface
	audittest.WantError(t, err, "HOST:PORT")
}
