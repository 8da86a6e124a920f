package modbus

import (
	"fmt"
	"slices"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus"
)

// maxOwed is more requests than a device can hold unanswered: so many of the shortest fill its frame buffer.
const maxOwed = maxFrameSize / fixedFrameSize

var firstInputBit = Request{Function: mb.FuncCodeReadDiscreteInputs, Count: 1}

// ledger lists the requests to which a unit may yet send an RTU reply, oldest first.
//
// Such a reply has no serial number and names no address, and a quiet period after a timeout only
// guards against replies that are less late than it is long. But a device answers in order. So a reply
// settles the oldest request that it could answer, and all before that. While any doubt is left the
// unit sends fences: reads whose replies are thrown away, and cannot pass for that of the request at hand.
type ledger struct {
	owed   []debt
	fences []Request // reads that the device is known to have; one at least
	misses int       // fences that went unanswered, by which another is tried next
}

// debt is what can be told of a request from its reply.
type debt struct {
	function byte
	size     int
	fence    bool
}

func debtOf(request []byte) debt { return debt{function: request[1], size: replySize(request)} }

func (l *ledger) owe(d debt) {
	l.owed = append(slices.Delete(l.owed, 0, max(0, len(l.owed)+1-maxOwed)), d)
}

// doubt calls for a fence. One also goes before the first request on a port,
// where it exposes an echoing adapter before the echo of a write could pass for the reply.
func (l *ledger) doubt() { l.owe(debt{}) }

func (l *ledger) settled() bool { return len(l.owed) == 0 }

// credit takes the reply that was found for the newest request.
func (l *ledger) credit(reply []byte) {
	oldest := slices.IndexFunc(l.owed, func(d debt) bool {
		return reply[1] == d.function|exceptionFlag || reply[1] == d.function && len(reply) == d.size
	})
	l.owed = slices.Delete(l.owed, 0, oldest+1)
}

// clearFor reports whether a reply that grants a request can only be its own.
// An exception may still be an old fence's, which at worst fails the request.
func (l *ledger) clearFor(request debt) bool {
	return !slices.ContainsFunc(l.owed, func(d debt) bool {
		return !d.fence || d.function == request.function && d.size == request.size
	})
}

// fenceFor prefers the device's own reads, since some devices meet any other with silence and not an exception.
func (l *ledger) fenceFor(request debt) Request {
	choice := slices.DeleteFunc(slices.Clone(l.fences), func(r Request) bool {
		return r.Function == request.function && r.replySize() == request.size
	})
	if len(choice) == 0 {
		choice = standIns(l.fences[0])
	}
	return choice[l.misses%len(choice)]
}

// standIns returns fences for a device whose reads are all like r: one of another size, and one by another function.
func standIns(r Request) []Request {
	resized := r
	other := firstInputBit
	if r.Function == other.Function {
		other.Function = mb.FuncCodeReadCoils
	}
	resized.Count = 1
	for resized.replySize() == r.replySize() {
		resized.Count++
	}
	if resized.Count > r.Count { // a last resort, since it reads what no tag names
		return []Request{other, resized}
	}
	return []Request{resized, other}
}

// sendFenced sends an RTU request once no earlier one's reply can pass for its own.
func (u *unit) sendFenced(request []byte) ([]byte, error) {
	own := debtOf(request)
	for giveUp := time.Now().Add(u.timeout); !u.ledger.clearFor(own); {
		if time.Now().After(giveUp) { // the next call goes on from here
			return nil, fmt.Errorf("%w that is surely its own yet; it answers again, and should soon be in step",
				fieldbus.ErrNoAnswer)
		}
		r := u.ledger.fenceFor(own)
		fence, err := u.packager.Encode(&mb.ProtocolDataUnit{
			FunctionCode: r.Function,
			Data:         pack(r.Address, uint16(r.Count)),
		})
		if err != nil {
			return nil, err
		}
		if _, err := u.sendOwed(fence, debt{r.Function, r.replySize(), true}); err != nil {
			u.ledger.misses++
			return nil, err
		}
	}
	return u.sendOwed(request, own)
}

func (u *unit) sendOwed(request []byte, d debt) ([]byte, error) {
	deadline, err := u.begin(u.timeout)
	if err != nil {
		return nil, err
	}
	u.ledger.owe(d)
	reply, err := u.exchange(request, deadline)
	if err == nil {
		u.ledger.credit(reply)
	}
	return reply, err
}
