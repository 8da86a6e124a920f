package modbus

import (
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flyball-control/flyball/fieldbus"
)

// transaction frames a unit, function and data as the answer to a request.
func transaction(request, body []byte) []byte {
	return slices.Concat(request[:4], pack(uint16(len(body))), body)
}

// The wire hands the late reply to the next connection, as some gateways do.
func TestOneLateTCPReplyLeavesNoTransactionBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n int
		devices, _ := wireUp(t, func(request []byte) []burst {
			delay := ms
			n++
			if n == 2 {
				delay = timeout + 100*ms
			}
			return []burst{{delay, transaction(request, stamped(request[6:], n))}}
		}, genericConfig(tcpEnd, word(7)))
		wantRead(t, devices[0], "", 1007)
		wantRead(t, devices[0], "no reply", -1)
		wantRead(t, devices[0], "", 3007)
		wantRead(t, devices[0], "", 4007)
	})
}

func TestOddTCPReplies(t *testing.T) {
	const good = "0001 0000 0005 01 03 02 002A"
	for name, c := range map[string]struct {
		pieces []string
		err    string
		opens  int
	}{
		"in pieces":          {[]string{"00", "01 0000 00", "05 01 03 02 00", "2A"}, "", 1},
		"after an old one":   {[]string{"0000 0000 0005 01 03 02 0063" + good}, "", 1},
		"after another unit": {[]string{"0001 0000 0005 02 03 02 0063", good}, "", 1},
		"twice":              {[]string{good + "0001 00", "00 0005 01 03 02 0063"}, "", 1},
		"exception":          {[]string{"0001 0000 0003 01 83 02"}, "illegal data address", 1},
		"gateway gives up":   {[]string{"0001 0000 0003 01 83 0B"}, "no reply behind the gateway", 1},
		"cut short":          {[]string{"0001 0000 0005 01 03"}, "only part of one", 2},
		"no body":            {[]string{"0001 0000 0001 01"}, "is not Modbus TCP", 2},
		"too long":           {[]string{"0001 0000 0100 01 03"}, "is not Modbus TCP", 2},
		"RTU":                {[]string{"01 03 02 002A 399B"}, "use rtu+tcp://", 2},
		"other function":     {[]string{"0001 0000 0005 01 04 02 0063"}, "does not fit", 2},
		"other count":        {[]string{"0001 0000 0007 01 03 04 0063 0063"}, "does not fit", 2},
		"count over length":  {[]string{"0001 0000 0004 01 03 02 63"}, "does not fit", 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				devices, line := wireUp(t, func(request []byte) (back []burst) {
					if request[1] > 1 {
						return []burst{{ms, transaction(request, stamped(request[6:], 0))}}
					}
					for _, piece := range c.pieces {
						back = append(back, burst{ms, unhex(piece)})
					}
					return back
				}, genericConfig(tcpEnd, word(7)))
				wantRead(t, devices[0], c.err, map[bool]float64{true: 42, false: -1}[c.err == ""])
				wantRead(t, devices[0], "", 7)
				if line.opens != c.opens {
					t.Errorf("connected %d times, want %d", line.opens, c.opens)
				}
			})
		})
	}
}

// listen gives each connection to the next handler, on loopback.
func listen(t *testing.T, handlers ...func(net.Conn)) Endpoint {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for _, handle := range handlers {
			if conn, err := listener.Accept(); err == nil {
				handle(conn)
				conn.Close()
			}
		}
	}()
	return Endpoint{Kind: TCP, Address: listener.Addr().String()}
}

// answerOnce answers one read, with stamp 1.
func answerOnce(conn net.Conn) {
	request := make([]byte, 12)
	if _, err := io.ReadFull(conn, request); err == nil {
		_, _ = conn.Write(transaction(request, stamped(request[6:], 1)))
	}
}

// patientConfig has a timeout that only passes when a test is about to fail.
func patientConfig(e Endpoint, tags ...fieldbus.Tag) Config {
	cfg := genericConfig(e, tags...)
	cfg.Timeout = 10 * time.Second
	return cfg
}

func open(t *testing.T, cfg Config) fieldbus.Device {
	b, err := NewBus(cfg)
	must(t, err)
	t.Cleanup(func() { b.Close() })
	return b.Devices()[0]
}

func TestTrafficDroppedWithoutClosingEndsInAResetAndRecovers(t *testing.T) {
	end := make(chan error, 1)
	d := open(t, genericConfig(listen(t, func(conn net.Conn) {
		_, err := io.Copy(io.Discard, conn)
		end <- err
	}, answerOnce), word(7), output(word(8))))
	wantIs(t, d.Write([]float64{1}), fieldbus.ErrNoAnswer)
	wantIs(t, <-end, unix.ECONNRESET) // a graceful close would leave the write in the kernel's care
	d.(*generic).unit.timeout = 10 * time.Second
	wantRead(t, d, "", 1007)
}

func TestLinkThatDropsLeavesNoOldValue(t *testing.T) {
	d := open(t, patientConfig(listen(t, func(conn net.Conn) {
		answerOnce(conn)
		_, _ = io.ReadFull(conn, make([]byte, 12))
		_, _ = conn.Write(unhex("0002 0000 0005 01 03 02 00"))
	}, answerOnce), word(7)))
	wantRead(t, d, "", 1007)
	wantRead(t, d, "will be reopened", -1)
	wantRead(t, d, "", 1007)
}

func TestConnectionClosedWhileIdleCostsNoRead(t *testing.T) {
	d := open(t, patientConfig(listen(t, answerOnce, answerOnce), word(7)))
	wantRead(t, d, "", 1007)
	_, err := d.(*generic).unit.bus.link.port.Read(make([]byte, 1), time.Now().Add(10*time.Second))
	wantIs(t, err, io.EOF)
	wantRead(t, d, "", 1007)
}

func TestReplyThatCameInTimeIsTakenAfterTheDeadline(t *testing.T) {
	server := listen(t, func(conn net.Conn) { _, _ = conn.Write([]byte{1, 2}) })
	port, err := (&dialer{address: server.Address}).dial(time.Now().Add(10 * time.Second))
	must(t, err)
	defer port.Close()
	for _, wait := range []time.Duration{10 * time.Second, -time.Second} {
		if n, err := port.Read(make([]byte, 1), time.Now().Add(wait)); n != 1 || err != nil {
			t.Fatalf("with %v left it read %d bytes (%v)", wait, n, err)
		}
	}
}

func TestOnlyADialThatTimesOutIsNoAnswer(t *testing.T) {
	d := dialer{address: newEndpoint(t, TCP).Address}
	_, err := d.dial(time.Now())
	wantIs(t, err, fieldbus.ErrNoAnswer)
	_, err = d.dial(time.Now().Add(10 * time.Second))
	if !errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, fieldbus.ErrNoAnswer) {
		t.Errorf("a closed port gives %v", err)
	}
}

func TestOneWriterOfAnAddressWhateverItsName(t *testing.T) {
	e := listen(t, answerOnce, answerOnce, answerOnce)
	_, port, _ := net.SplitHostPort(e.Address)
	first := open(t, patientConfig(e, word(7), output(word(8))))
	second := open(t, patientConfig(Endpoint{Kind: TCP, Address: "localhost:" + port}, word(7), output(word(8))))
	wantRead(t, first, "", 1007)
	wantIs(t, second.WriteSafe(), ErrLineBusy)
	wantRead(t, open(t, patientConfig(e, word(7))), "", 1007)
	must(t, first.(*generic).unit.bus.Close())
	wantRead(t, second, "", 1007)
}
