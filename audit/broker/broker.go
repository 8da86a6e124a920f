package broker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/flyball-control/flyball/internal/uplink"
)

const startTimeout = 30 * time.Second

// Broker is a running broker. It has no passwords and no TLS: whoever can reach it can read all that passes.
type Broker struct {
	server *server.Server
	url    string
}

// Addr returns the address at which Start would serve a broker's URL. It refuses one that promises TLS or a password.
func Addr(broker uplink.Broker) (string, error) {
	b, err := broker.Endpoint()
	if err == nil && (b.TLS || b.HasCredentials()) {
		err = errors.New("the embedded broker has no TLS and no passwords; give it a plain tcp:// URL, " +
			"or use a broker of your own")
	}
	return b.Addr, err
}

// Start serves MQTT, and nothing else, at addr. Port 0 picks a free one.
// dir is for the broker's own sessions. It holds no evidence, and may be deleted after Close.
func Start(addr, dir string) (*Broker, error) {
	host, portText, splitErr := net.SplitHostPort(addr)
	port, err := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || err != nil || host == "" {
		return nil, fmt.Errorf("the broker's address %q must be HOST:PORT, such as 127.0.0.1:1883", addr)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	options := &server.Options{
		ServerName: "flyball", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: dir, // MQTT needs it
		JetStreamMaxMemory: 64 << 20, JetStreamMaxStore: 256 << 20,
		MaxPayload: uplink.MaxMessageSize,
		MQTT:       server.MQTTOpts{Host: host, Port: int(port)},
	}
	if port == 0 {
		options.MQTT.Port = server.RANDOM_PORT // to NATS, 0 means no listener
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("the embedded broker: %w", err)
	}
	fatal := make(fatalLog, 1)
	s.SetLogger(fatal, false, false)
	s.Start()
	b := &Broker{server: s}
	if len(fatal) > 0 || !s.ReadyForConnections(startTimeout) {
		fatal.Fatalf("it was not ready within %v", startTimeout)
		b.Close()
		return nil, fmt.Errorf("the embedded broker cannot start at %s: %w", addr, <-fatal)
	}
	b.url = "tcp://" + net.JoinHostPort(host, strconv.Itoa(options.MQTT.Port)) // NATS has filled in the port
	return b, nil
}

// URL returns where clients connect.
func (b *Broker) URL() string { return b.url }

// Close drops every client and returns when the broker has stopped.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// fatalLog keeps the first fatal message, which is the only way that NATS reports a failure to start.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
