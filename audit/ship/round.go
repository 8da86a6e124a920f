package ship

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/link"
	"github.com/flyball-control/flyball/internal/uplink"
)

// The window closes once this many batches, or bytes of them, await a receipt. Neither paho nor a broker has one.
const (
	windowBatches = 16
	windowBytes   = 256 << 10
)

var errNoCollector = errors.New("no collector answers; run flyball collect on this broker, " +
	"and have it --trust this controller's key")

// serve runs one round after another until the connection ends.
func (s *Shipper) serve(ctx context.Context, conn *uplink.Conn) error {
	for {
		r := round{Shipper: s, conn: conn, id: rand.Text()}
		err := r.run(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			s.report(err)
			select {
			case <-time.After(s.patience):
			case <-ctx.Done():
			}
		}
	}
}

// round finds where the collector stands, and sends from there for as long as receipts keep coming.
// Its question queues behind whatever the last round sent, so a slow link is never loaded twice with one batch.
type round struct {
	*Shipper
	conn *uplink.Conn
	id   string

	sent     audit.Head
	inFlight []flight
}

type flight struct {
	head audit.Head
	size int
}

func (r *round) run(ctx context.Context) error {
	if err := r.locate(ctx); err != nil {
		return err
	}
	silence := time.NewTimer(r.recheck)
	defer silence.Stop()
	for {
		head, grown := r.journal.Head()
		for r.sent.Seq < head.Seq && r.windowOpen() {
			if err := r.sendNext(ctx); err != nil {
				return err
			}
			if len(r.inFlight) == 1 {
				silence.Reset(r.patience)
			}
		}
		if len(r.inFlight) == 0 {
			r.report(nil)
			silence.Reset(r.recheck)
		}
		select {
		case <-grown:
		case m := <-r.conn.Inbox():
			receipt, ours, err := r.read(m.Payload())
			if err != nil {
				return err
			}
			i := slices.IndexFunc(r.inFlight, func(f flight) bool { return f.head == receipt.Head })
			if !ours || i < 0 {
				continue
			}
			if !receipt.Held {
				return nil // something before it was lost
			}
			r.inFlight = r.inFlight[i+1:]
			r.setDelivered(receipt.Head)
			r.report(nil)
			silence.Reset(r.patience)
		case <-silence.C:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// locate asks until the collector answers, and starts from the furthest of its heads that lies on our chain.
// If none does, all is sent again, and the collector finds where the histories part.
func (r *round) locate(ctx context.Context) error {
	r.mu.Lock()
	ask := r.delivered
	r.mu.Unlock()
	receipt, err := r.ask(ctx, ask)
	if err != nil {
		return err
	}
	// Receipts for what has left the journal cannot be checked, and stand.
	delivered := audit.Head{Seq: min(r.journal.Delivered(), r.journal.Start().Head.Seq)}
	if receipt.Held && ask.Seq > 0 {
		delivered = ask
	}
	for _, tip := range receipt.Tips[:min(len(receipt.Tips), link.MaxTips)] {
		if tip.Seq <= delivered.Seq {
			continue
		}
		ours, err := r.journal.Holds(tip)
		if err != nil {
			return err
		}
		if ours {
			delivered = tip
		}
	}
	r.sent = delivered
	r.setDelivered(delivered)
	return nil
}

func (r *round) ask(ctx context.Context, head audit.Head) (link.Receipt, error) {
	again := time.NewTimer(0)
	defer again.Stop()
	for asked := 0; ; {
		select {
		case <-again.C:
			asked++
			if asked > 2 {
				r.report(errNoCollector)
			}
			if err := r.offer(ctx, link.Offer{Ask: head}); err != nil {
				return link.Receipt{}, err
			}
			// A collector that is only behind has a whole fleet asking.
			again.Reset(r.patience * time.Duration(min(asked, 5)))
		case m := <-r.conn.Inbox():
			if receipt, ours, err := r.read(m.Payload()); ours {
				return receipt, err
			}
		case <-ctx.Done():
			return link.Receipt{}, context.Cause(ctx)
		}
	}
}

func (r *round) windowOpen() bool {
	size := 0
	for _, f := range r.inFlight {
		size += f.size
	}
	return len(r.inFlight) < windowBatches && size < windowBytes
}

func (r *round) sendNext(ctx context.Context) error {
	start := r.journal.Start()
	b, err := r.journal.Batch(max(r.sent.Seq, start.Head.Seq) + 1)
	if err != nil {
		return err
	}
	r.sent, r.inFlight = b.Head, append(r.inFlight, flight{b.Head, len(b.Data)})
	offer := link.Offer{Batch: &b}
	if b.Prev == start.Head {
		offer.Cut = start.Signed
	}
	return r.offer(ctx, offer)
}

func (r *round) offer(ctx context.Context, o link.Offer) error {
	key := r.journal.Key()
	o.Round, o.Key = r.id, key.String()
	return r.conn.Publish(ctx, link.OfferTopic(key.Controller()), o)
}

// read reports whether a message is a receipt for this round. A refusal is an error.
func (r *round) read(payload []byte) (receipt link.Receipt, ours bool, err error) {
	ours = json.Unmarshal(payload, &receipt) == nil && receipt.Round == r.id
	if ours && receipt.Refused != "" {
		err = fmt.Errorf("the collector refuses the records: %.300q", receipt.Refused)
	}
	return receipt, ours, err
}
