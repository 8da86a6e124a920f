package modbusd

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/sim/fault"
)

// Scans may also fail because the machine is busy, so each step waits for its outcome.
func TestDriversSurviveEveryWireFault(t *testing.T) {
	var cases sync.WaitGroup // they mostly sleep, so they need not keep to -parallel
	defer cases.Wait()
	for kind, symptom := range map[fault.Kind]string{
		fault.Silence: "no reply", fault.Late: "no reply", fault.Reboot: "no reply", fault.Replug: "will be reopened",
		fault.CRC: "bad checksum", fault.Echo: "set echo = true", fault.Split: "", fault.Foreign: "",
	} {
		for _, transport := range kinds {
			symptom := symptom
			if transport == modbus.TCP && (kind == fault.CRC || kind == fault.Echo) {
				symptom = ""
			}
			for name, at := range configs {
				cases.Go(func() {
					t.Run(fmt.Sprint(kind, " ", transport, " ", name), func(t *testing.T) { survive(t, at(newEndpoint(t, transport)), kind, symptom) })
				})
			}
		}
	}
}

func survive(t *testing.T, cfg modbus.Config, kind fault.Kind, symptom string) {
	cfg.Timeout = 300 * time.Millisecond
	p := newPlant()
	d := driver(t, serve(t, p.behind(cfg)), cfg)
	var dropped bool
	gives := func(symptom string) func() bool {
		return func() bool {
			err := scan(d)
			dropped = dropped || errors.Is(err, fieldbus.ErrOutputsDropped)
			return (err == nil) == (symptom == "") && strings.Contains(fmt.Sprint(err), symptom)
		}
	}
	eventually(t, "the first scan", gives(""))
	p.fault.Store(kind)
	eventually(t, "a scan gives "+symptom, gives(symptom))
	if kind == fault.Reboot {
		eventually(t, "the outputs drop", func() bool { return p.has(0, 0) })
	}
	p.fault.Store(fault.Kind(""))
	eventually(t, "scans resume", gives(""))
	if !p.has(pumpOn...) || dropped != (kind == fault.Reboot && cfg.Profile == modbus.ProfileWago) {
		t.Errorf("the plant has %v, and a drop was reported: %v", p.outputs, dropped)
	}
}

func TestAdapterThatIsConfiguredToEchoDoes(t *testing.T) {
	cfg := testConfig(t)
	cfg.Echo = true
	must(t, scan(driver(t, serve(t, newPlant().behind(cfg)), cfg)))
}

// tape is a port that keeps what is written to it, in hex.
type tape struct {
	modbus.Port
	pieces []string
}

func (p *tape) Write(bytes []byte, _ time.Time) error {
	p.pieces = append(p.pieces, fmt.Sprintf("%X", bytes))
	return nil
}

// offline returns a session with a coupler and a drive, and no port but a tape.
func offline(kind modbus.Kind, coupler, drive *plant) (*session, *tape) {
	e, port := modbus.Endpoint{Kind: kind}, new(tape)
	s := &Server{endpoint: e, stations: []*station{newStation(coupler.behind(couplerAt(e))), newStation(drive.behind(driveAt(e)))}}
	return s.newSession(port, modbus.Line{}), port
}

func TestBytesOfTheFaults(t *testing.T) {
	const request, reply = "010300010001D5CA", "0103020000B844"
	for kind, want := range map[fault.Kind]string{
		fault.Silence: "",
		fault.Reboot:  "",
		fault.CRC:     "0103020000B8BB",
		fault.Split:   "010302 0000B844",
		fault.Echo:    request + " " + reply,
		fault.Foreign: "0303027878E3A6 " + reply,
	} {
		p := newPlant()
		p.fault.Store(kind)
		c, port := offline(modbus.RTUOverTCP, p, newPlant())
		must(t, c.hear(unhex(t, request), time.Now()))
		got := strings.Join(port.pieces, " ")
		if got != want {
			t.Errorf("%s gives %s, want %s", kind, got, want)
		}
	}
}

func TestLateUnitKeepsItsOrderAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlant()
		c, port := offline(modbus.TCP, p, newPlant())
		ask := func(transaction, unit int) {
			must(t, c.hear(unhex(t, fmt.Sprintf("%04X 0000 0006 %02X 03 0005 0001", transaction, unit)), time.Now()))
		}
		p.fault.Store(fault.Late)
		ask(1, 1)
		p.fault.Store(fault.Kind(""))
		ask(2, 1)
		ask(3, 2)
		time.Sleep(lateBy)
		must(t, c.hear(nil, time.Now()))
		var order string
		for _, reply := range port.pieces {
			order += reply[3:4]
		}
		if order != "312" {
			t.Errorf("the replies are %v", port.pieces)
		}
	})
}
