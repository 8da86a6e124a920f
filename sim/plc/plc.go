package plc

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/flyball-control/flyball/fieldbus/opcua"
	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/sim/fault"
)

// faultPoll is how often faults are looked for while no request comes.
const faultPoll = 10 * time.Millisecond

// Process is the plant behind a PLC. Values are scaled, with 0 and 1 for bits, and in the
// order of the configured tags. The methods are never called concurrently, and must not keep the slice.
type Process interface {
	// Sense fills in the inputs, once for each request that reads any. NaN reads as a bad status.
	Sense(inputs []float64)
	// Drive takes the outputs, once for each request that writes any, and when a reboot clears them.
	Drive(outputs []float64)
}

// Options are what a Server needs beyond the client's configuration.
type Options struct {
	Process  Process
	Faults   fault.Active // may be nil
	Dir      string       // keeps its certificate and key, so that a pin stays valid
	Hardware bool         // allows an address that other machines can reach
	// Poll, if set, is called before each request that reads the first input, which a scan does once.
	Poll func()
}

// Server is a simulated PLC.
type Server struct {
	cfg      opcua.Config
	faults   fault.Active
	identity opcua.KeyPair // zero without security
	listener *net.TCPListener
	workers  sync.WaitGroup

	life context.Context // ends with Close
	stop context.CancelFunc

	mu        sync.Mutex
	space     *space
	sessions  map[string]*session // by authentication token
	conns     map[*net.TCPConn]bool
	rebooting bool
}

// Listen opens cfg's URL for cfg's tags, security and kind of login. It reads none of cfg's files.
// With port 0 it picks a free one.
func Listen(cfg opcua.Config, o Options) (*Server, error) {
	address, err := cfg.Address()
	if err != nil {
		return nil, err
	}
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.URL, err)
	}
	if !local.IP.IsLoopback() && !o.Hardware {
		return nil, fmt.Errorf("%s is not a loopback address, "+
			"and a real controller might take the simulator for its plant; use 127.0.0.1", cfg.URL)
	}
	s := &Server{cfg: cfg, faults: o.Faults, sessions: map[string]*session{}, conns: map[*net.TCPConn]bool{}}
	if s.faults == nil {
		s.faults = func(fault.Kind) bool { return false }
	}
	if cfg.Security != opcua.None {
		if s.identity, err = identity(o.Dir); err != nil {
			return nil, err
		}
	}
	if s.space, err = newSpace(cfg, s.applicationURI(), o.Process); err != nil {
		return nil, err
	}
	s.space.poll = o.Poll
	if s.listener, err = net.ListenTCP("tcp", local); err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.URL, err)
	}
	if local.Port == 0 {
		u, _ := url.Parse(cfg.URL) // Address has parsed it
		u.Host = s.listener.Addr().String()
		s.cfg.URL = u.String()
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func identity(dir string) (opcua.KeyPair, error) {
	if dir == "" {
		return opcua.KeyPair{}, errors.New("the simulated PLC has no folder for its certificate")
	}
	cert, key := filepath.Join(dir, "simulated-plc.crt"), filepath.Join(dir, "simulated-plc.key")
	if _, err := opcua.EnsureCertificate(cert, key, "Simulated PLC"); err != nil {
		return opcua.KeyPair{}, err
	}
	return opcua.LoadKeyPair(cert, key)
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.cfg.URL }

// Certificate returns the certificate for a client to pin, or nil without security.
func (s *Server) Certificate() *x509.Certificate { return s.identity.Certificate }

// Serve answers clients until ctx ends or Close is called, and then returns nil.
// Once it has returned, the Process is not called again.
func (s *Server) Serve(ctx context.Context) error {
	defer s.workers.Wait()
	defer s.Close()
	defer context.AfterFunc(ctx, func() { s.Close() })()
	s.workers.Go(func() {
		for pause.For(s.life, faultPoll) {
			s.mu.Lock()
			s.applyFaults()
			s.mu.Unlock()
		}
	})
	for {
		conn, err := s.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.cfg.URL, err)
		}
		s.workers.Go(func() { s.converse(conn) })
	}
}

// Close drops every client at once.
func (s *Server) Close() error {
	s.stop()
	s.listener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp()
	return nil
}

// hangUp closes every connection. The sessions stay, as the protocol wants. The caller holds s.mu.
func (s *Server) hangUp() {
	for conn := range s.conns {
		conn.Close()
	}
}

// applyFaults acts on the faults in force, and reports whether a request would be heard. The caller holds s.mu.
func (s *Server) applyFaults() (heard bool) {
	rebooting, gone := s.faults(fault.Reboot), s.faults(fault.Replug) || s.life.Err() != nil
	if rebooting && !s.rebooting {
		clear(s.sessions)
		s.space.reboot()
	}
	if gone || s.rebooting && !rebooting {
		s.hangUp()
	}
	s.rebooting = rebooting
	return !rebooting && !gone && !s.faults(fault.Silence)
}
