package panel

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/unixsock"
)

// The sockets in a state folder. The first is for the controller's own account and group.
// The second is for anyone, and offers only the status and a stop.
const (
	controlSocket = "control.sock"
	publicSocket  = "stop.sock"
)

const maxConnections = 32 // on each socket

// Server is the API on its Unix sockets.
type Server struct{ servers []*http.Server }

type uidKey struct{}

// Serve starts the API in a state folder, which the caller must have locked.
func (p *Panel) Serve(stateDir string) (*Server, error) {
	s := new(Server)
	for name, perm := range map[string]os.FileMode{controlSocket: 0o660, publicSocket: 0o666} {
		listener, err := unixsock.Listen(stateDir, name, perm)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		mux := http.NewServeMux()
		mux.HandleFunc("GET /api/status", p.status)
		mux.HandleFunc("POST /api/{action}", p.command(byAccount(name == publicSocket)))
		server := newServer(mux)
		server.ConnContext = withUID
		server.SetKeepAlivesEnabled(false)
		s.servers = append(s.servers, server)
		limited := netutil.LimitListener(identifying{listener}, maxConnections)
		go server.Serve(limited) //nolint:errcheck // it ends only when it is closed
	}
	return s, nil
}

// Close gives the last answers a moment to go out, and removes the sockets.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var errs []error
	for _, server := range s.servers {
		if server.Shutdown(ctx) != nil {
			errs = append(errs, server.Close())
		}
	}
	return errors.Join(errs...)
}

// identifying is a listener whose connections give the caller's user ID as their remote address.
type identifying struct{ net.Listener }

type identified struct {
	net.Conn
	uid peerUID
}

type peerUID int

func (peerUID) Network() string { return "unix" }
func (peerUID) String() string  { return "local" }

func (c identified) RemoteAddr() net.Addr { return c.uid }

func (l identifying) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		var peer *unix.Ucred
		if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if found, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
					peer = found
				}
			})
		}
		if peer != nil {
			return identified{conn, peerUID(peer.Uid)}, nil
		}
		conn.Close() // nothing is done for a caller who has no name
	}
}

func withUID(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, uidKey{}, conn.RemoteAddr())
}

// byAccount names the caller by the account that the kernel gives.
func byAccount(public bool) gate {
	return func(r *http.Request, c *Command) (int, error) {
		if public && c.Action != Stop {
			remedy := "join the group that owns " + controlSocket + ", or use sudo"
			return http.StatusForbidden, errors.New("your account may only see the status and stop a run; " + remedy)
		}
		c.Who = audit.Account(int(r.Context().Value(uidKey{}).(peerUID)), c.SudoUser)
		return 0, nil
	}
}
