package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/unixsock"
	"github.com/flyball-control/flyball/sim/fault"
)

const (
	socketName    = "faults.sock"
	remoteTimeout = 2 * time.Second
	// stepTest is no fault, but comes the same way.
	stepTest fault.Kind = "step-test"
)

// remote takes faults on demand over a Unix socket: one Fault in JSON, answered by a text that is empty for success.
type remote struct {
	bench    *Bench
	listener net.Listener
}

// ListenForFaults lets Send reach this bench.
// If another simulator of the site got there first, the newer one is reached.
func (b *Bench) ListenForFaults() (Servers, error) {
	if err := os.MkdirAll(folder(b.site), 0o751); err != nil {
		return nil, err
	}
	listener, err := unixsock.Listen(folder(b.site), socketName, 0o660)
	if err != nil {
		return nil, err
	}
	return Servers{&remote{b, listener}}, nil
}

func (r *remote) Serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { r.listener.Close() })()
	for {
		conn, err := r.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		r.answer(conn)
	}
}

func (r *remote) answer(conn net.Conn) {
	defer conn.Close()
	var f Fault
	err := conn.SetDeadline(time.Now().Add(remoteTimeout))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(conn, 4096)).Decode(&f)
	}
	if err == nil && f.Kind == stepTest {
		r.bench.prepareStepTest()
	} else if err == nil {
		if _, err = f.Check(r.bench.site, f.Kind.Sized()); err == nil {
			r.bench.Inject(f)
		}
	}
	reply := ""
	if err != nil {
		reply = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(reply) // a sender that has gone needs no answer
}

func (r *remote) Close() error {
	r.listener.Close() // Serve may have done so
	return nil
}

// AnnounceStepTest has the site's simulator, if one is running, do what people do at a real plant before a step test.
func AnnounceStepTest(s *site.Site) (heard bool) { return Send(s, Fault{Kind: stepTest}) == nil }

// Send starts a fault in a site's running simulator.
func Send(s *site.Site, f Fault) error {
	conn, err := unixsock.Dial(context.Background(), folder(s), socketName)
	if err != nil {
		return fmt.Errorf("no simulator listens in %s; start flyball sim with the same site and state_dir", folder(s))
	}
	defer conn.Close()
	var reply string
	deadline := time.Now().Add(remoteTimeout)
	err = errors.Join(conn.SetDeadline(deadline), json.NewEncoder(conn).Encode(f), json.NewDecoder(conn).Decode(&reply))
	if err != nil {
		return fmt.Errorf("the simulator did not answer: %w", err)
	}
	if reply != "" {
		return errors.New(reply)
	}
	return nil
}
