package modbus

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

const (
	fence = "01 02 0000 0001"
	ask   = "01 03 0007 0001"
)

var fenced = answered(fence, "01 02 01 00")

func scriptedUnit(t *testing.T, echo bool, turns ...turn) (*unit, *wire) {
	cfg := testConfig()
	cfg.Echo = echo
	w, line := connect(t, cfg, script(t, turns...))
	return w.unit, line
}

func wantRegister(t *testing.T, u *unit, want uint16) {
	t.Helper()
	if got, err := u.register(7); got != want || err != nil {
		t.Fatalf("read %d (%v), want %d", got, err, want)
	}
}

func TestChecksumOfAKnownFrame(t *testing.T) {
	got := frame("11 03 006B 0003")
	if !bytes.HasSuffix(got, []byte{0x76, 0x87}) {
		t.Fatalf("the tests seal frames wrongly: % x", got)
	}
}

func TestAnotherUnitsFrameOrNoiseBeforeOursIsIgnored(t *testing.T) {
	good, exception := frame("01 03 02 002A"), frame("01 83 02")
	posing := frame("02 03 0A 0183 0000 0000 0000 0000")
	for name, c := range map[string]struct {
		back []burst
		err  string
	}{
		"split":              {back: []burst{{ms, good[:3]}, {17 * ms, good[3:6]}, {33 * ms, good[6:]}}},
		"another unit first": {back: []burst{{ms, frame("02 03 02 0063")}, {6 * ms, good}}},
		"inside another's frame": {
			back: []burst{{ms, sealed(slices.Concat([]byte{2, 3, 7}, frame("01 03 02 0063")))}, {6 * ms, good}},
		},
		"in a piece of another's": {back: []burst{{ms, posing[:10]}, {17 * ms, posing[10:]}, {20 * ms, good}}},
		"stray byte first":        {back: []burst{{ms, append([]byte{0}, good...)}}},
		"stray start of a frame":  {back: []burst{{ms, []byte{9, 3, 200}}, {2 * ms, good}}},
		"stray byte after":        {back: []burst{{ms, append(slices.Clone(good), 0xFF)}}},
		"split exception":         {[]burst{{ms, exception[:4]}, {17 * ms, exception[4:]}}, "illegal data address"},
		"bad checksum":            {[]burst{{ms, append(slices.Clone(good[:5]), 0, 0)}}, "bad checksum"},
		"cut short":               {[]burst{{ms, good[:6]}}, "only other bytes (01 03 02 00 2a"},
		"wrong count":             {[]burst{{ms, frame("01 03 04 002A 002A")}}, "only other bytes"},
		"wrong function":          {[]burst{{ms, frame("01 04 02 002A")}}, "only other bytes"},
		"another unit only":       {[]burst{{ms, frame("02 03 02 002A")}}, "only other bytes"},
		"silence":                 {nil, "no reply in time"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				u, _ := scriptedUnit(t, false, fenced, turn{ask, c.back})
				if c.err == "" {
					wantRegister(t, u, 42)
					return
				}
				_, err := u.register(7)
				wantError(t, err, c.err)
			})
		})
	}
}

func TestReplyJustAfterItsTimeoutIsNotTheNextAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, _ := scriptedUnit(t, false,
			fenced, turn{ask, []burst{{timeout + 100*ms, frame("01 03 02 0001")}}},
			fenced, answered(ask, "01 03 02 0002"))
		_, err := u.register(7)
		wantError(t, err, "no reply")
		wantRegister(t, u, 2)
	})
}

func TestEchoedWriteIsNeverTheDevicesAnswer(t *testing.T) {
	const write = "01 06 0007 0001"
	echoed := func(tn turn) turn {
		request := frame(tn.request)
		tn.back = append([]burst{{0, request[:6]}, {ms, request[6:]}}, tn.back...)
		return tn
	}
	for name, c := range map[string]struct {
		echo  bool
		turns []turn
		err   string
	}{
		"expected":             {true, []turn{echoed(fenced), echoed(answered(write, write))}, ""},
		"expected, dead unit":  {true, []turn{echoed(fenced), echoed(turn{request: write})}, "no reply"},
		"expected, but absent": {true, []turn{fenced}, "set echo = false"},
		"unexpected":           {false, []turn{echoed(fenced)}, "set echo = true"},
		"unexpected, no unit":  {false, []turn{echoed(turn{request: fence})}, "set echo = true"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				u, _ := scriptedUnit(t, c.echo, c.turns...)
				if err := u.setRegister(7, 1); c.err == "" {
					must(t, err)
				} else {
					wantError(t, err, c.err)
				}
			})
		})
	}
}

func TestEchoOfAnImageIsNamedInWhateverPieces(t *testing.T) {
	request := frame("01 10 0000 0003 06 0000 4000 0004")
	for n := range request {
		if reply, err := findReply(request, request[:n]); reply != nil || err != nil {
			t.Errorf("%d bytes of the echo gave % x, %v", n, reply, err)
		}
	}
	if _, err := findReply(request, request); !errors.Is(err, errEcho) {
		t.Errorf("the whole echo gave %v", err)
	}
}

func TestRequestWaitsOneFrameGapAfterStaleBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stale := turn{fence, append(slices.Clone(fenced.back), burst{4 * ms, frame("01 03 02 0063")})}
		u, line := scriptedUnit(t, false, stale, answered(ask, "01 03 02 002A"), answered(ask, "01 03 02 002B"))
		wantRegister(t, u, 42)
		wantRegister(t, u, 43)
		for i, want := range []time.Duration{4 * ms, 3 * ms} {
			gap := line.sentAt[i+1].Sub(line.sentAt[i]) - want
			if gap != 1750*time.Microsecond {
				t.Errorf("request %d came %v after the last byte", i+1, gap)
			}
		}
	})
}

func TestNothingIsSentIntoBabble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, line := scriptedUnit(t, false)
		start := time.Now()
		for i := range 2000 {
			line.due, line.bursts = append(line.due, start.Add(time.Duration(i)*ms)), append(line.bursts, []byte{0xFF})
		}
		_, err := u.register(7)
		wantError(t, err, "never falls silent")
		took := time.Since(start)
		if took > timeout+2*ms {
			t.Errorf("gave up after %v", took)
		}
	})
}

func TestPulledAdapterIsClosedAndReopenedOnceARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, line := scriptedUnit(t, false,
			fenced, answered(ask, "01 03 02 0001"), fenced, answered(ask, "01 03 02 0002"))
		wantRegister(t, u, 1)
		line.unplugged = true
		for _, want := range []string{"will be reopened", "does not exist", "does not exist"} {
			_, err := u.register(7)
			wantError(t, err, want)
		}
		line.unplugged = false
		wantRegister(t, u, 2)
		if line.opens != 4 || line.closes != 1 {
			t.Errorf("%d opens and %d closes, want 4 and 1", line.opens, line.closes)
		}
	})
}

func TestOnlyAnIntactFrameIsEverAReply(t *testing.T) {
	request, good := frame(ask), frame("01 03 02 002A")
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom(good)))
		damaged := slices.Clone(good)
		damaged[rapid.IntRange(0, len(good)-1).Draw(t, "byte")] ^= rapid.ByteMin(1).Draw(t, "flips")
		reply, _ := findReply(request, slices.Concat(noise.Draw(t, "before"), damaged, noise.Draw(t, "after")))
		if reply != nil && !bytes.Equal(reply, sealed(reply[:len(reply)-2])) {
			t.Fatalf("took % x", reply)
		}
	})
}
