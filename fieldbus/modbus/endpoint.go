package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Kind is how frames reach an endpoint.
type Kind uint8

// The kinds of endpoint.
const (
	RTU        Kind = iota // RTU frames on a serial line
	TCP                    // Modbus TCP
	RTUOverTCP             // RTU frames through a serial device server
)

var schemes = []string{RTU: "rtu", TCP: "tcp", RTUOverTCP: "rtu+tcp"}

func (k Kind) String() string {
	if int(k) < len(schemes) {
		return schemes[k]
	}
	return fmt.Sprintf("kind(%d)", uint8(k))
}

// Endpoint is where a bus is.
type Endpoint struct {
	Kind    Kind
	Line    Line   // for RTU
	Address string // host:port, for the others
}

const exampleURLs = exampleLine + ", tcp://192.0.2.10:502 or rtu+tcp://192.0.2.10:4001"

// ParseEndpoint reads a URL such as rtu:///dev/ttyUSB0?baud=115200&parity=even&stopbits=1&rs485=true,
// tcp://192.0.2.10:502 or rtu+tcp://192.0.2.10:4001. The baud rate is required, and so is the port of
// rtu+tcp. With two slashes, as in rtu://tty, the path is relative.
func ParseEndpoint(text string) (Endpoint, error) {
	var e Endpoint
	var err error
	// url.Parse would take the start of a relative path for a host name, and refuse some.
	scheme, rest, _ := strings.Cut(text, "://")
	if strings.Contains(text, "@") && !strings.HasPrefix(rest, "/") {
		// It is not quoted, since it may hold a password.
		return e, errors.New("a Modbus URL has no user or password, " +
			"and that of an OPC UA server begins with opc.tcp://; write it like " + exampleURLs)
	}
	switch strings.ToLower(scheme) {
	case RTU.String():
		e.Line, err = parseLine(rest)
	case TCP.String():
		e.Kind = TCP
		e.Address, err = parseAddress(rest, "502")
	case RTUOverTCP.String():
		e.Kind = RTUOverTCP
		e.Address, err = parseAddress(rest, "")
	default:
		err = errors.New("it is not one of Modbus; write it like " + exampleURLs)
	}
	if err = cmp.Or(err, e.validate()); err != nil {
		return Endpoint{}, fmt.Errorf("URL %q: %w", text, err)
	}
	return e, nil
}

// parseAddress gives one spelling to each host and port, so that endpoints can be compared.
func parseAddress(text, defaultPort string) (string, error) {
	u, err := url.Parse("//" + strings.TrimSuffix(text, "/"))
	if err != nil || *u != (url.URL{Host: u.Host}) || strings.Count(u.Host, ":") > 1 && u.Host[0] != '[' {
		return "", errors.New("it takes a host and a port and nothing else; " +
			"write them like 192.0.2.10:502 or [2001:db8::1]:502")
	}
	host := u.Hostname()
	if !strings.Contains(host, "%") { // the name of an interface keeps its case
		host = strings.ToLower(host)
	}
	return net.JoinHostPort(host, strings.TrimLeft(cmp.Or(u.Port(), defaultPort), "0")), nil
}

func (e Endpoint) validate() error {
	switch {
	case e.Kind == RTU && e.Address == "":
		return e.Line.validate()
	case e.Kind != TCP && e.Kind != RTUOverTCP || e.Line != Line{}:
		return errors.New("the endpoint is neither a serial line nor a network address; give a URL like " + exampleURLs)
	}
	host, port, err := net.SplitHostPort(e.Address)
	if err != nil || host == "" {
		return errors.New("the address has no host; write it like 192.0.2.10:502")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("the address has no port from 1 to 65535; add the device's, as in 192.0.2.10:4001")
	}
	return nil
}

// String returns a URL that ParseEndpoint reads as the same endpoint.
func (e Endpoint) String() string {
	escape := strings.NewReplacer("%", "%25", "?", "%3F").Replace
	if e.Kind == RTU {
		return "rtu://" + escape(e.Line.Path) + "?" + e.Line.options()
	}
	return e.Kind.String() + "://" + escape(e.Address)
}

// Place is the endpoint as a message names it.
func (e Endpoint) Place() string { return cmp.Or(e.Address, e.Line.Path) }

// validateUnit allows any number on Modbus TCP, where devices that are not gateways often want 0 or 255.
func (e Endpoint) validateUnit(unit uint8) error {
	const maxUnit = 247
	if e.Kind != TCP && (unit < 1 || unit > maxUnit) {
		return fmt.Errorf("unit is %d; use the address set on the device, from 1 to %d", unit, maxUnit)
	}
	return nil
}
