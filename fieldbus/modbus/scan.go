package modbus

import (
	"context"
	"errors"
	"fmt"
	"time"

	mb "github.com/goburrow/modbus"

	"github.com/flyball-control/flyball/fieldbus"
)

// Identity is what Scan could learn of a unit.
type Identity struct {
	Wago      bool
	Item      int  // of a coupler, such as 362 for a 750-362; 0 if it does not say
	Rail      Rail // of a coupler, unknown modules included; nil if it does not say
	Expired   bool // the coupler's watchdog has expired; it hides its item and rail until a controller clears that
	Simulated bool // the coupler gives the simulator's name

	Tables []fieldbus.Area // of any other device: those whose function it knows, though perhaps not at address 0
}

// Scan tries each unit in turn, and calls each with what it found, or nil. It only reads.
//
// Any answer shows a unit to be present, an exception too, unless it is a gateway's word that nobody
// answered. Scan stops if the endpoint cannot be opened or the echo setting is wrong. A unit
// whose answers are damaged does not stop it, but is named in the error.
func Scan(
	ctx context.Context, e Endpoint, echo bool, units []uint8, timeout time.Duration,
	each func(unit uint8, found *Identity),
) error {
	for _, id := range units {
		config := Config{Endpoint: e, Echo: echo, Unit: id, Timeout: timeout, Profile: ProfileGeneric}
		if err := config.Validate(); err != nil {
			return err
		}
	}
	b := newBus(e, echo)
	defer b.Close()
	var trouble error
	for _, id := range units {
		if ctx.Err() != nil {
			return errors.Join(trouble, ctx.Err())
		}
		var found *Identity
		var opened bool
		u := b.newUnit(id, timeout, 0)
		err := u.call("unit", func(bool) (err error) {
			if _, err = u.begin(timeout); err != nil {
				return err
			}
			opened = true
			found, err = u.identify()
			return err
		})
		trouble = errors.Join(trouble, err)
		if !opened || errors.Is(err, errEcho) || errors.Is(err, errNoEcho) {
			return trouble
		}
		each(id, found)
	}
	return trouble
}

// probe reads the first address of a table.
func probe(t table) Request {
	return Request{Function: t.read, Count: 1, Purpose: fmt.Sprintf("read %s 0", t.area)}
}

func (u *unit) identify() (*Identity, error) {
	// No fence goes first, since holding registers are what a device is likeliest to answer for.
	first := probe(tables[0])
	u.ledger = ledger{fences: []Request{first}}
	u.timeout += first.wireTime(u.bus.endpoint.Line)
	_, err := u.read(first)
	switch {
	case errors.Is(err, fieldbus.ErrNoAnswer) && !errors.Is(err, errNoEcho):
		return nil, nil
	case err != nil && !refused(err):
		return nil, err
	}
	var id Identity
	if refused(err, mb.ExceptionCodeServerDeviceFailure) {
		if state, err := u.register(watchdogStatus); err == nil && state == expired {
			return &Identity{Wago: true, Expired: true}, nil
		}
	} else if number, err := u.register(series); err == nil && number == 750 {
		return &id, u.identifyCoupler(&id)
	}
	for i, t := range tables {
		if i > 0 {
			_, err = u.read(probe(t))
		}
		if err == nil || refused(err) && !refused(err, mb.ExceptionCodeIllegalFunction) {
			id.Tables = append(id.Tables, t.area)
		}
	}
	return &id, nil
}

func (u *unit) identifyCoupler(id *Identity) error {
	id.Wago = true
	item, err := u.register(itemNumber)
	if err != nil && !refused(err) {
		return err
	}
	id.Item = int(item)
	r := listRequest(maxModules)
	u.timeout += r.wireTime(u.bus.endpoint.Line)
	if list, err := u.read(r); err == nil {
		id.Rail = railOf(list)
	} else if !refused(err) {
		return err
	}
	id.Simulated, err = u.isSimulator()
	return err
}
