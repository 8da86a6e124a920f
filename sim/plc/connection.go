package plc

import (
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uasc"

	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/sim/fault"
)

const lateBy = 600 * time.Millisecond

var channelIDs atomic.Uint32

// channel is one client's connection.
type channel struct {
	*uasc.SecureChannel
	opened *uasc.Config // gopcua fills in what the client has chosen
}

// converse serves one connection until it ends.
func (s *Server) converse(tcp *net.TCPConn) {
	s.mu.Lock()
	s.conns[tcp] = true
	s.applyFaults()
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, tcp)
		tcp.Close()
	}()
	c := s.greet(tcp)
	for c != nil {
		message := c.next(s)
		if message == nil {
			return
		}
		request := message.Request()
		if request == nil { // gopcua has answered an OpenSecureChannel
			continue
		}
		var reply ua.Response
		heard := s.hear(func() { reply = s.answer(c, request) })
		if heard && c.SendResponseWithContext(s.life, message.RequestID, reply) != nil {
			return
		}
	}
}

// next returns the next message, or nil if there will be none.
func (c *channel) next(s *Server) (message *uasc.MessageBody) {
	defer func() {
		if recover() != nil { // gopcua trusts a client to open a channel properly
			message = nil
		}
	}()
	message = c.Receive(s.life)
	if message.Err != nil {
		return nil
	}
	return message
}

// hear acts on a request unless a fault loses it, and reports, when it is time, whether to reply.
func (s *Server) hear(act func()) bool {
	s.mu.Lock()
	heard := s.applyFaults()
	if heard {
		act()
	}
	s.mu.Unlock()
	return heard && (!s.faults(fault.Late) || pause.For(s.life, lateBy))
}

// greet answers a Hello, and returns nil if there is none.
// gopcua's listener would do so while others wait, and would dial out if a client asked it to.
func (s *Server) greet(tcp *net.TCPConn) *channel {
	limits := *uacp.DefaultServerACK
	conn, err := uacp.NewConn(tcp, &limits)
	if err != nil {
		return nil
	}
	var hello uacp.Hello
	for heard := false; !heard; heard = s.hear(func() {}) {
		frame, err := conn.Receive()
		if err != nil || string(frame[:4]) != "HELF" {
			return nil
		}
		const header, leastBuffer = 8, 8192
		if _, err := hello.Decode(frame[header:]); err != nil ||
			min(hello.ReceiveBufSize, hello.SendBufSize) < leastBuffer {
			return nil
		}
	}
	limits.SendBufSize = min(limits.SendBufSize, hello.ReceiveBufSize)
	limits.ReceiveBufSize = min(limits.ReceiveBufSize, hello.SendBufSize)
	if conn.Send("ACKF", &limits) != nil {
		return nil
	}
	opened := &uasc.Config{
		SecurityPolicyURI: ua.SecurityPolicyURINone,
		SecurityMode:      ua.MessageSecurityModeNone,
		Certificate:       s.certificateDER(),
		LocalKey:          s.identity.Key,
	}
	secure, err := uasc.NewServerSecureChannel(s.cfg.URL, conn, opened, make(chan error, 1), channelIDs.Add(1), 1, 1)
	if err != nil {
		return nil
	}
	return &channel{secure, opened}
}

// secureEnough reports whether a channel may carry a session. Any may ask for the endpoints.
func (s *Server) secureEnough(c *channel) bool {
	security := s.cfg.Security
	return c.opened.SecurityMode == security.Mode() && slices.Contains(security.Policies(), c.opened.SecurityPolicyURI)
}
