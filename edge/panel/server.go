package panel

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/internal/account"
	"github.com/flyball-control/flyball/internal/sockdir"
)

// The sockets in a state folder. The first is for the controller's own account and group.
// The second is for anyone, and offers only the status and a stop.
const (
	controlSocket = "control.sock"
	publicSocket  = "stop.sock"
)

const (
	// patience is how long a command may wait for a scan.
	patience       = 10 * time.Second
	maxBody        = 1 << 16
	maxConnections = 32 // on each socket
)

// Controller is what a panel shows and commands.
type Controller interface {
	// Status returns nil before the first scan.
	Status() *Status
	// Command returns when the command has been carried out or refused, or when the context ends.
	Command(ctx context.Context, c Command) Answer
}

// Server is a controller's API, listening.
type Server struct{ servers []*http.Server }

type uidKey struct{}

// Serve starts the API in a state folder, which the caller must have locked.
func Serve(stateDir string, c Controller) (*Server, error) {
	s := new(Server)
	for name, perm := range map[string]os.FileMode{controlSocket: 0o660, publicSocket: 0o666} {
		listener, err := sockdir.Listen(stateDir, name, perm)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		mux := http.NewServeMux()
		mux.Handle("GET /api/status", statusHandler(c))
		mux.Handle("POST /api/{action}", commandHandler(c, name == publicSocket))
		server := &http.Server{
			Handler: mux, ReadTimeout: 2 * time.Second, WriteTimeout: 2 * patience, MaxHeaderBytes: maxBody,
			ErrorLog: log.New(io.Discard, "", 0), ConnContext: withUID,
		}
		server.SetKeepAlivesEnabled(false)
		s.servers = append(s.servers, server)
		go server.Serve(netutil.LimitListener(identifying{listener}, maxConnections)) //nolint:errcheck // it ends only when it is closed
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

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // a caller that has gone needs no answer
}

func statusHandler(c Controller) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if status := c.Status(); status != nil {
			reply(w, http.StatusOK, status)
		} else {
			reply(w, http.StatusServiceUnavailable, Answer{"the controller has not finished its first scan; try again", true})
		}
	}
}

func commandHandler(c Controller, public bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		command := Command{Action: Action(r.PathValue("action"))}
		if public && command.Action != Stop {
			reply(w, http.StatusForbidden, Answer{"your account may only see the status and stop a run; join the group that owns " + controlSocket + ", or use sudo", true})
			return
		}
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
		body.DisallowUnknownFields()
		err := body.Decode(&command)
		if err == nil || errors.Is(err, io.EOF) || command.Action == Stop {
			err = command.Check()
		}
		if err != nil {
			reply(w, http.StatusBadRequest, Answer{err.Error(), true})
			return
		}
		command.Who = account.Name(int(r.Context().Value(uidKey{}).(peerUID)), command.SudoUser)
		// A caller that has given up, as on a suspended controller, no longer wants anything done but a stop.
		ctx := r.Context()
		if command.Action == Stop {
			ctx = context.WithoutCancel(ctx)
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if answer := c.Command(ctx, command); answer.Refused {
			reply(w, http.StatusConflict, answer)
		} else {
			reply(w, http.StatusOK, answer)
		}
	}
}
