package modbus

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	_ "github.com/flyball-control/flyball/internal/testkit" // seeds the property tests
)

const (
	ms      = time.Millisecond
	timeout = 500 * ms
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

var (
	serialEnd = Endpoint{Line: Line{Path: "tty", Baud: 115200}}
	tcpEnd    = Endpoint{Kind: TCP, Address: "device:502"}
	serverEnd = Endpoint{Kind: RTUOverTCP, Address: "server:4001"}
)

// genericConfig sorts tags into inputs and outputs.
func genericConfig(e Endpoint, tags ...fieldbus.Tag) Config {
	c := Config{Endpoint: e, Unit: 1, Timeout: timeout, Profile: ProfileGeneric}
	for _, t := range tags {
		if t.Output {
			c.Outputs = append(c.Outputs, t)
		} else {
			c.Inputs = append(c.Inputs, t)
		}
	}
	return c
}

func holding(address uint16, kind fieldbus.Type) fieldbus.Tag {
	return fieldbus.Tag{Name: fmt.Sprint("r", address), Area: fieldbus.HoldingRegister, Address: address, Type: kind}
}

func word(address uint16) fieldbus.Tag { return holding(address, fieldbus.Uint16) }

func coil(address uint16) fieldbus.Tag {
	return fieldbus.Tag{Name: fmt.Sprint("c", address), Area: fieldbus.Coil, Address: address}
}

func registerBit(address uint16, bit uint8) fieldbus.Tag {
	t := holding(address, fieldbus.Bool)
	t.Bit = bit
	return t
}

func output(t fieldbus.Tag) fieldbus.Tag {
	t.Output = true
	return t
}

func testConfig() Config {
	return Config{
		Endpoint: serialEnd,
		Profile:  ProfileWago,
		Unit:     1,
		Timeout:  timeout,
		Watchdog: 3 * time.Second,
		Rail:     Rail{468, 455, 554, 0x8401, 0x8402},
		Inputs: []fieldbus.Tag{
			{Name: "level", Area: fieldbus.InputWord, Address: 0, High: 300},
			{Name: "run", Area: fieldbus.InputBit, Address: 1},
		},
		Outputs: []fieldbus.Tag{
			{Name: "speed", Area: fieldbus.OutputWord, Address: 1, High: 1},
			{Name: "valve", Area: fieldbus.OutputBit, Address: 2},
		},
	}
}

// burst is bytes that arrive together, some time after the request.
type burst struct {
	after time.Duration
	bytes []byte
}

// wire is a port for use in a synctest bubble. What is sent on it arrives in order.
type wire struct {
	device    func(request []byte) []burst
	due       []time.Time
	bursts    [][]byte
	unplugged bool

	opens, closes int
	sent          [][]byte
	sentAt        []time.Time
}

func (w *wire) open(time.Time) (Port, error) {
	w.opens++
	if w.unplugged {
		return nil, os.ErrNotExist
	}
	return w, nil
}

func (w *wire) Close() error {
	w.closes++
	return nil
}

func (w *wire) Write(request []byte, _ time.Time) error {
	w.sent, w.sentAt = append(w.sent, slices.Clone(request)), append(w.sentAt, time.Now())
	for _, b := range w.device(request) {
		w.due, w.bursts = append(w.due, time.Now().Add(b.after)), append(w.bursts, b.bytes)
	}
	return nil
}

func (w *wire) Read(p []byte, deadline time.Time) (int, error) {
	if w.unplugged {
		return 0, io.ErrUnexpectedEOF
	}
	if len(w.due) == 0 || w.due[0].After(deadline) && w.due[0].After(time.Now()) {
		time.Sleep(time.Until(deadline))
		return 0, nil
	}
	time.Sleep(time.Until(w.due[0]))
	n := copy(p, w.bursts[0])
	w.bursts[0] = w.bursts[0][n:]
	if len(w.bursts[0]) == 0 {
		w.due, w.bursts = w.due[1:], w.bursts[1:]
	}
	return n, nil
}

func wireUp(t failer, device func([]byte) []burst, configs ...Config) ([]fieldbus.Device, *wire) {
	t.Helper()
	b, err := NewBus(configs...)
	must(t, err)
	line := &wire{device: device}
	b.link.open = line.open
	return b.Devices(), line
}

func connect(t failer, cfg Config, device func([]byte) []burst) (*Wago, *wire) {
	t.Helper()
	devices, line := wireUp(t, device, cfg)
	return devices[0].(*Wago), line
}

// values reads n inputs, and gives -1 for each that is not good.
func values(d fieldbus.Device, n int) ([]float64, error) {
	samples := slices.Repeat([]fieldbus.Sample{{Value: 99, Quality: fieldbus.Good}}, n)
	err := d.Read(samples)
	got := slices.Repeat([]float64{-1}, n)
	for i, s := range samples {
		if s.Quality == fieldbus.Good {
			got[i] = s.Value
		}
	}
	return got, err
}

// wantRead fails unless a read gives these values and an error with the text, or none if that is empty.
func wantRead(t failer, d fieldbus.Device, text string, want ...float64) {
	t.Helper()
	got, err := values(d, len(want))
	if text == "" {
		must(t, err)
	} else {
		wantError(t, err, text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("read %v, want %v", got, want)
	}
}

// sealed appends the checksum, worked out bit by bit and not by the library under test.
func sealed(body []byte) []byte {
	crc := uint16(0xFFFF)
	for i := range 8 * len(body) {
		carry := (crc ^ uint16(body[i/8]>>(i%8))) & 1
		crc = crc>>1 ^ carry*0xA001
	}
	return append(slices.Clone(body), byte(crc), byte(crc>>8))
}

func frame(text string) []byte { return sealed(unhex(text)) }

func unhex(text string) []byte {
	body, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return body
}

// turn is a request that a script expects, and what comes back.
type turn struct {
	request string
	back    []burst
}

func answered(request, reply string) turn { return turn{request, []burst{{3 * ms, frame(reply)}}} }

// script returns a device that expects exactly these turns.
func script(t *testing.T, turns ...turn) func([]byte) []burst {
	t.Cleanup(func() {
		if len(turns) > 0 && !t.Failed() {
			t.Errorf("never sent %s", turns[0].request)
		}
	})
	return func(request []byte) []burst {
		if len(turns) == 0 {
			t.Fatalf("sent % x after the end of the script", request)
		}
		next := turns[0]
		turns = turns[1:]
		if !slices.Equal(request, frame(next.request)) {
			t.Fatalf("sent % x, want % x", request, frame(next.request))
		}
		return next.back
	}
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t failer, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}
