package modbusd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/flyball-control/flyball/fieldbus/modbus"
)

// network is the front of Modbus TCP and of RTU over TCP.
type network struct{ listener *net.TCPListener }

// listenTCP also returns the address, with the port that it got.
func listenTCP(address string, anywhere bool) (front, string, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; correct the URL", err)
	}
	if err := checkReach(at.IP, anywhere); err != nil {
		return nil, "", err
	}
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, "", fmt.Errorf("%w; use an address of this machine, and a free port above 1023", err)
	}
	if at.Port == 0 {
		address = listener.Addr().String()
	}
	return network{listener}, address, nil
}

func checkReach(ip net.IP, anywhere bool) error {
	if !anywhere && !ip.IsLoopback() {
		return errors.New("a real controller could take the simulator there for its plant; " +
			"use 127.0.0.1, or ask for a bench with hardware")
	}
	return nil
}

func (n network) close() error { return n.listener.Close() }

// serve keeps listening through a Replug, so that nothing else can take the port, and resets each connection.
func (n network) serve(ctx context.Context, s *Server) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for ctx.Err() == nil {
		if err := n.listener.SetDeadline(time.Now().Add(tick)); err != nil {
			return err
		}
		conn, err := n.listener.AcceptTCP()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		}
		if err != nil {
			return err
		}
		sessions.Go(func() {
			// A client's failure is its own affair.
			_ = errors.Join(conn.SetLinger(0), s.converse(ctx, stream{conn}, modbus.Line{}), conn.Close())
		})
	}
	return nil
}
