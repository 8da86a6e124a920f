package link

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Broker is the address of an MQTT broker. Printing it never shows the credentials.
type Broker struct {
	Addr string // host and port
	TLS  bool
	user *url.Userinfo
}

// No part of a bad URL is quoted: a password with an unescaped slash parses as a host, a port or a path.
var errURL = errors.New("the broker's URL must be tcp://HOST:PORT or ssl://HOST:PORT, with an optional percent-encoded USER:PASSWORD@ before the host")

// ParseURL reads a tcp:// or ssl:// URL. The port defaults to MQTT's own.
func ParseURL(text string) (Broker, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Path != "" && u.Path != "/") || strings.ContainsAny(text, "?#") {
		return Broker{}, errURL
	}
	defaultPort, ok := map[string]string{"tcp": "1883", "ssl": "8883"}[u.Scheme]
	port := cmp.Or(u.Port(), defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || !ok {
		return Broker{}, errURL
	}
	return Broker{net.JoinHostPort(u.Hostname(), port), u.Scheme == "ssl", u.User}, nil
}

// HasCredentials reports whether the URL named a user.
func (b Broker) HasCredentials() bool { return b.user != nil }

func (b Broker) String() string {
	if b.TLS {
		return "ssl://" + b.Addr
	}
	return "tcp://" + b.Addr
}
