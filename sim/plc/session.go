package plc

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"
)

// maxSessions is as few as a small PLC allows, so that a client which leaks them is found out.
const maxSessions = 4

// session is a login. It outlives its connection, until it is closed or expires.
type session struct {
	channel     *channel
	certificate []byte // the client's
	nonce       []byte
	active      bool
	lifetime    time.Duration
	used        time.Time
}

// answer returns the reply to a request. The caller holds s.mu.
func (s *Server) answer(c *channel, request ua.Request) ua.Response {
	reply, status := s.dispatch(c, request)
	if status != ua.StatusOK {
		reply = &ua.ServiceFault{}
	}
	reply.SetHeader(&ua.ResponseHeader{
		Timestamp:          time.Now(),
		RequestHandle:      request.Header().RequestHandle,
		ServiceResult:      status,
		ServiceDiagnostics: &ua.DiagnosticInfo{},
	})
	return reply
}

func (s *Server) dispatch(c *channel, request ua.Request) (ua.Response, ua.StatusCode) {
	maps.DeleteFunc(s.sessions, func(_ string, n *session) bool { return time.Since(n.used) > n.lifetime })
	switch request := request.(type) {
	case *ua.GetEndpointsRequest:
		return &ua.GetEndpointsResponse{Endpoints: s.endpoints()}, ua.StatusOK
	case *ua.FindServersRequest:
		return &ua.FindServersResponse{Servers: []*ua.ApplicationDescription{s.application()}}, ua.StatusOK
	case *ua.CreateSessionRequest:
		return s.create(c, request)
	}
	token := request.Header().AuthenticationToken.String()
	n := s.sessions[token]
	if n == nil {
		return nil, ua.StatusBadSessionIDInvalid
	}
	if request, ok := request.(*ua.ActivateSessionRequest); ok {
		return s.activate(c, n, request)
	}
	if n.channel != c {
		return nil, ua.StatusBadSecureChannelIDInvalid
	}
	n.used = time.Now()
	if _, ok := request.(*ua.CloseSessionRequest); ok {
		delete(s.sessions, token)
		return &ua.CloseSessionResponse{}, ua.StatusOK
	}
	if !n.active {
		return nil, ua.StatusBadSessionNotActivated
	}
	return s.space.serve(request)
}

func (s *Server) create(c *channel, request *ua.CreateSessionRequest) (ua.Response, ua.StatusCode) {
	if !s.secureEnough(c) {
		return nil, ua.StatusBadSecurityPolicyRejected
	}
	if len(s.sessions) >= maxSessions {
		return nil, ua.StatusBadTooManySessions
	}
	signature, algorithm, err := c.NewSessionSignature(request.ClientCertificate, request.ClientNonce)
	if err != nil {
		return nil, ua.StatusBadCertificateInvalid
	}
	n := &session{
		channel:     c,
		certificate: request.ClientCertificate,
		nonce:       newNonce(),
		lifetime:    time.Minute,
		used:        time.Now(),
	}
	ms := request.RequestedSessionTimeout
	if ms >= 1000 && ms < float64(n.lifetime.Milliseconds()) {
		n.lifetime = time.Duration(ms) * time.Millisecond
	}
	token := ua.NewByteStringNodeID(0, newNonce())
	s.sessions[token.String()] = n
	return &ua.CreateSessionResponse{
		SessionID:             ua.NewByteStringNodeID(1, newNonce()),
		AuthenticationToken:   token,
		RevisedSessionTimeout: float64(n.lifetime.Milliseconds()),
		ServerNonce:           n.nonce,
		ServerCertificate:     s.certificateDER(),
		ServerEndpoints:       s.endpoints(),
		ServerSignature:       &ua.SignatureData{Algorithm: algorithm, Signature: signature},
	}, ua.StatusOK
}

// activate checks the kind of login and the user's name. It takes any password and any certificate.
func (s *Server) activate(c *channel, n *session, request *ua.ActivateSessionRequest) (ua.Response, ua.StatusCode) {
	if !s.secureEnough(c) ||
		c.VerifySessionSignature(n.certificate, n.nonce, request.ClientSignature.Signature) != nil {
		return nil, ua.StatusBadApplicationSignatureInvalid
	}
	kind, user := ua.UserTokenTypeAnonymous, ""
	switch token := request.UserIdentityToken.Value.(type) {
	case *ua.UserNameIdentityToken:
		kind, user = ua.UserTokenTypeUserName, token.UserName
	case *ua.X509IdentityToken:
		kind = ua.UserTokenTypeCertificate
	}
	if kind != s.cfg.Login() || user != s.cfg.User {
		return nil, ua.StatusBadUserAccessDenied
	}
	n.channel, n.nonce, n.active, n.used = c, newNonce(), true, time.Now()
	return &ua.ActivateSessionResponse{ServerNonce: n.nonce}, ua.StatusOK
}

func newNonce() []byte { return []byte(rand.Text() + rand.Text())[:32] }

func (s *Server) endpoints() []*ua.EndpointDescription {
	var endpoints []*ua.EndpointDescription
	policies := s.cfg.Security.Policies()
	for i, policy := range policies {
		endpoints = append(endpoints, &ua.EndpointDescription{
			EndpointURL:       s.cfg.URL,
			Server:            s.application(),
			ServerCertificate: s.certificateDER(),
			SecurityMode:      s.cfg.Security.Mode(),
			SecurityPolicyURI: policy,
			UserIdentityTokens: []*ua.UserTokenPolicy{
				{PolicyID: "login", TokenType: s.cfg.Login(), SecurityPolicyURI: policy},
			},
			TransportProfileURI: "http://opcfoundation.org/UA-Profile/Transport/uatcp-uasc-uabinary",
			SecurityLevel:       uint8(len(policies) - i),
		})
	}
	return endpoints
}

func (s *Server) application() *ua.ApplicationDescription {
	return &ua.ApplicationDescription{
		ApplicationURI:  s.applicationURI(),
		ProductURI:      "urn:flyball",
		ApplicationName: ua.NewLocalizedText("Flyball simulated PLC"),
		ApplicationType: ua.ApplicationTypeServer,
		DiscoveryURLs:   []string{s.cfg.URL},
	}
}

func (s *Server) applicationURI() string {
	cert := s.Certificate()
	if cert != nil && len(cert.URIs) > 0 {
		return cert.URIs[0].String()
	}
	return "urn:flyball:simulated-plc"
}

func (s *Server) certificateDER() []byte {
	cert := s.Certificate()
	if cert != nil {
		return slices.Clip(cert.Raw) // gopcua appends to it
	}
	return nil
}
