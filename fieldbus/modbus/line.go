package modbus

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Parity is the check bit of each byte. The zero value is the default of the Modbus standard.
type Parity uint8

// The parities that Modbus allows.
const (
	EvenParity Parity = iota
	OddParity
	NoParity
)

var parityNames = []string{"even", "odd", "none"}

// Line is a serial port and its settings. A byte always has eight data bits.
type Line struct {
	Path     string
	Baud     int
	Parity   Parity
	StopBits int // 1 or 2; 0 means 1
}

const (
	exampleURL       = "rtu:///dev/ttyUSB0?baud=115200&parity=even"
	minBaud, maxBaud = 300, 4_000_000
)

// ParseURL reads a URL such as rtu:///dev/ttyUSB0?baud=115200&parity=even&stopbits=1.
// The baud rate is required. With two slashes, as in rtu://tty, the path is relative.
func ParseURL(text string) (Line, error) {
	line, err := parseURL(text)
	if err != nil {
		return Line{}, fmt.Errorf("URL %q: %w", text, err)
	}
	return line, nil
}

func parseURL(text string) (Line, error) {
	// url.Parse would take the start of a relative path for a host name, and refuse some.
	scheme, rest, _ := strings.Cut(text, "://")
	if strings.EqualFold(scheme, "tcp") {
		return Line{}, errors.New("this release has no Modbus TCP; use a serial line, as in " + exampleURL)
	}
	escaped, query, _ := strings.Cut(rest, "?")
	if !strings.EqualFold(scheme, "rtu") || escaped == "" {
		return Line{}, errors.New("it names no serial port; write it like " + exampleURL)
	}
	path, pathErr := url.PathUnescape(escaped)
	options, queryErr := url.ParseQuery(strings.ToLower(query))
	if err := errors.Join(pathErr, queryErr); err != nil {
		return Line{}, fmt.Errorf("%w; join options with &, and write a percent sign as %%25", err)
	}
	line := Line{Path: filepath.Clean(path), StopBits: 1}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if len(options[name]) > 1 {
			return Line{}, fmt.Errorf("%s is given more than once; keep one", name)
		}
		if err := line.set(name, options.Get(name)); err != nil {
			return Line{}, err
		}
	}
	if !options.Has("baud") {
		return Line{}, errors.New("it has no baud rate; add the device's, as in " + exampleURL)
	}
	return line, line.validate()
}

func (l *Line) set(option, value string) (err error) {
	switch option {
	case "baud":
		if l.Baud, err = strconv.Atoi(value); err != nil {
			return fmt.Errorf("baud is %q; use a whole number, such as 115200", value)
		}
	case "parity":
		i := slices.Index(parityNames, value)
		if i < 0 {
			return fmt.Errorf("parity is %q; use even, odd or none", value)
		}
		l.Parity = Parity(i)
	case "stopbits":
		if l.StopBits = slices.Index([]string{"1", "2"}, value) + 1; l.StopBits == 0 {
			return fmt.Errorf("stopbits is %q; use 1 or 2", value)
		}
	default:
		return fmt.Errorf("unknown option %q; the options are baud, parity and stopbits", option)
	}
	return nil
}

func (l Line) validate() error {
	switch {
	case l.Path == "":
		return errors.New("the line has no path; give a URL like " + exampleURL)
	case l.Baud < minBaud || l.Baud > maxBaud:
		return fmt.Errorf("baud is %d; use the device's rate, from %d to %d", l.Baud, minBaud, maxBaud)
	case l.Parity > NoParity || l.StopBits < 0 || l.StopBits > 2:
		return errors.New("the line's framing is not one of Modbus; use even, odd or no parity, and 1 or 2 stop bits")
	}
	return nil
}

// WireTime returns how long n bytes take to cross the line.
func (l Line) WireTime(n int) time.Duration {
	bits := 1 + 8 + max(1, l.StopBits)
	if l.Parity != NoParity {
		bits++
	}
	return time.Duration(n*bits) * time.Second / time.Duration(l.Baud)
}

// FrameGap returns the silence that parts two frames: three and a half bytes,
// or the standard's fixed time above 19200 baud.
func (l Line) FrameGap() time.Duration {
	if l.Baud > 19200 {
		return 1750 * time.Microsecond
	}
	return l.WireTime(7) / 2
}

// exchangeTime returns the least time for which a request and its reply, of the given bytes, hold the line.
func (l Line) exchangeTime(request, reply int) time.Duration {
	return l.WireTime(request+reply) + 2*l.FrameGap()
}
