package modbus

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/flyball-control/flyball/fieldbus"
)

// stamped answers a read of registers with 1000 times the stamp plus the address in each,
// so that any other request's reply shows.
func stamped(request []byte, stamp int) []byte {
	head := unpack(request[2:6])
	data := make([]byte, replySize(request)-shortFrameSize)
	for i := 0; request[1] > 2 && i < int(head[1]); i++ {
		copy(data[2*i:], pack(uint16(1000*stamp+i)+head[0]))
	}
	return slices.Concat(request[:2], []byte{byte(len(data))}, data)
}

// Replies are lost, late or refusals at random, from devices with each way of meeting a read that they lack.
func TestEveryValueReadAnswersItsOwnRequest(t *testing.T) {
	const lost, refusal = -1, -2
	fate := rapid.SampledFrom([]time.Duration{
		ms, ms, ms, ms, lost, refusal, 300 * ms, 501 * ms, 600 * ms, 1100 * ms, 2600 * ms,
	})
	rapid.Check(t, func(t *rapid.T) {
		fates := rapid.SliceOfN(fate, 30, 60).Draw(t, "fates")
		layouts := [][]uint16{{7}, {7, 8}, {7, 9}, {7, 9, 10}, {1, 2, 4, 5, 7}}
		addresses := rapid.SampledFrom(layouts).Draw(t, "addresses")
		habit := rapid.SampledFrom([]string{"has everything", "refuses", "ignores other functions"}).Draw(t, "habit")
		cfg := genericConfig(rapid.SampledFrom([]Endpoint{serialEnd, serverEnd}).Draw(t, "endpoint"))
		for _, a := range addresses {
			cfg.Inputs = append(cfg.Inputs, word(a))
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			var scan int
			devices, _ := wireUp(t, func(request []byte) []burst {
				delay, reply := ms, stamped(request, scan%60)
				if len(fates) > 0 {
					delay, fates = fates[0], fates[1:]
				}
				has := request[1] == 3 && slices.Contains(addresses, uint16(request[3]+request[5]-1))
				switch {
				case delay == lost, habit == "ignores other functions" && request[1] != 3:
					return nil
				case delay == refusal, habit != "has everything" && !has:
					reply = []byte{1, request[1] | 0x80, 2}
				}
				return []burst{{max(ms, delay), sealed(reply)}}
			}, cfg)
			read := func() error {
				scan++
				got, err := values(devices[0], len(addresses))
				for i, value := range got {
					want := float64(1000*(scan%60) + int(addresses[i]))
					if value != want && (value != -1 || err == nil) {
						t.Fatalf("read %v (%v) in place of %v", value, err, want)
					}
				}
				return err
			}
			for len(fates) > 0 {
				_ = read()
			}
			time.Sleep(3 * time.Second)
			if read() != nil { // a device that ignores one fence is sent another
				must(t, read())
			}
		})
	})
}

func TestReadsResumeAtOnceAfterAnOutageOfAnyLength(t *testing.T) {
	for scans := range 3 * maxOwed {
		withModel(t, "", func(t *testing.T, w *Wago, m *model, line *wire) {
			line.device = silent
			for range scans {
				wantIs(t, read(w), fieldbus.ErrNoAnswer)
			}
			line.device = m.device
			must(t, read(w))
		})
	}
}

func TestDeviceWithOneReadIsFencedByPartOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		devices, _ := wireUp(t, script(t, answered(ask, "01 83 03"), answered("01 03 0007 0002", "01 03 04 0001 0002")),
			genericConfig(serialEnd, word(7), word(8)))
		wantRead(t, devices[0], "", 1, 2)
	})
}

func TestDeadUnitCostsItsNeighbourNothing(t *testing.T) {
	for _, e := range []Endpoint{serialEnd, serverEnd} {
		for _, lateBy := range []time.Duration{0, timeout + ms} {
			synctest.Test(t, func(t *testing.T) {
				live, dead := genericConfig(e, word(7)), genericConfig(e, word(7))
				dead.Unit = 2
				devices, line := wireUp(t, func(request []byte) []burst {
					switch {
					case request[0] == 1:
						return []burst{{3 * ms, sealed(stamped(request, 1))}}
					case lateBy > 0:
						return []burst{{lateBy, sealed(stamped(request, 2))}}
					}
					return nil
				}, live, dead)
				wantRead(t, devices[0], "", 1007)
				for range 5 {
					_, err := values(devices[1], 1)
					wantIs(t, err, fieldbus.ErrNoAnswer)
					start, sent := time.Now(), len(line.sent)
					wantRead(t, devices[0], "", 1007)
					took, requests := time.Since(start), len(line.sent)-sent
					if took != 3*ms || requests != 1 {
						t.Fatalf("on %v the neighbour's read took %v and %d requests", e, took, requests)
					}
				}
			})
		}
	}
}

func TestRepeatedFenceCannotPassForARequestOfItsSize(t *testing.T) {
	var l ledger
	l.doubt()
	for range 2 {
		l.owe(debt{3, 7, true})
	}
	for _, want := range []bool{false, true} {
		l.credit(frame("01 03 02 0000"))
		if l.clearFor(debtOf(frame(ask))) != want || !l.clearFor(debtOf(frame("01 03 0007 0002"))) {
			t.Fatalf("the ledger misjudges %v", l.owed)
		}
	}
}
