package modbus

import (
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	_ "github.com/flyball-control/flyball/internal/seeded"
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

func testConfig() WagoConfig {
	return WagoConfig{
		Line:     Line{Path: "tty", Baud: 115200},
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

func (w *wire) open(Line) (port, error) {
	w.opens++
	if w.unplugged {
		return nil, os.ErrNotExist
	}
	return w, nil
}

func (w *wire) close() error {
	w.closes++
	return nil
}

func (w *wire) write(request []byte, _ time.Time) error {
	w.sent, w.sentAt = append(w.sent, slices.Clone(request)), append(w.sentAt, time.Now())
	for _, b := range w.device(request) {
		w.due, w.bursts = append(w.due, time.Now().Add(b.after)), append(w.bursts, b.bytes)
	}
	return nil
}

func (w *wire) read(p []byte, deadline time.Time) (int, error) {
	if w.unplugged {
		return 0, io.ErrUnexpectedEOF
	}
	if len(w.due) == 0 || w.due[0].After(deadline) && w.due[0].After(time.Now()) {
		time.Sleep(time.Until(deadline))
		return 0, nil
	}
	time.Sleep(time.Until(w.due[0]))
	n := copy(p, w.bursts[0])
	if w.bursts[0] = w.bursts[0][n:]; len(w.bursts[0]) == 0 {
		w.due, w.bursts = w.due[1:], w.bursts[1:]
	}
	return n, nil
}

func connect(t failer, cfg WagoConfig, device func([]byte) []burst) (*Wago, *wire) {
	t.Helper()
	w, err := NewWago(cfg)
	must(t, err)
	line := &wire{device: device}
	w.unit.line.open = line.open
	return w, line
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

func frame(text string) []byte {
	body, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return sealed(body)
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
		if turns = turns[1:]; !slices.Equal(request, frame(next.request)) {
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
