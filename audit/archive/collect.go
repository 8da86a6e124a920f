// Package archive collects the logs of trusted controllers from a broker into one SQLite file.
//
// It verifies a batch before storing it, answers only after the commit, and never overwrites a record.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/link"
	"github.com/flyball-control/flyball/audit/internal/logdb"
)

// CollectConfig is what Collect needs.
type CollectConfig struct {
	URL   string       // of the broker: tcp:// or ssl://
	Path  string       // of the archive, which is created if need be
	Trust []string     // paths of the public keys whose records are taken
	Log   *slog.Logger // nil is silent

	// Each, if set, is called once: when the archive is open, and when the collector first listens to the broker.
	Opened, Ready func()
}

// Collect stores what controllers ship until ctx ends, and then returns nil.
// It returns an error at once if cfg is wrong. It outlasts a failing broker or disk, and logs them.
func Collect(ctx context.Context, cfg CollectConfig) error {
	broker, err := link.ParseURL(cfg.URL)
	if err != nil {
		return err
	}
	keys, err := audit.ReadKeys(cfg.Trust...)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return errors.New("no key is trusted, so nothing would be stored; give each controller's controller.pub")
	}
	db, err := logdb.Open(cfg.Path)
	if err != nil {
		return err
	}
	c := newCollector(db, keys, cmp.Or(cfg.Log, slog.New(slog.DiscardHandler)))
	// Listening only for its own controllers lets several collectors share a fleet.
	var topics []string
	for _, key := range keys {
		topics = append(topics, link.OfferTopic(key.Controller()))
	}
	if cfg.Opened != nil {
		cfg.Opened()
	}
	var ready sync.Once
	link.Keep(ctx, broker, topics, c.log, func(error) {}, func(ctx context.Context, conn *link.Conn) error {
		if cfg.Ready != nil {
			ready.Do(cfg.Ready)
		}
		return c.serve(ctx, conn)
	})
	return db.Close()
}

type collector struct {
	db      *logdb.DB
	log     *slog.Logger
	trusted map[string]audit.Key // by their text
	refusal map[string]string    // for each trusted name, the last refusal logged
}

func newCollector(db *logdb.DB, keys []audit.Key, log *slog.Logger) *collector {
	c := &collector{db: db, log: log, trusted: map[string]audit.Key{}, refusal: map[string]string{}}
	for _, key := range keys {
		c.trusted[key.String()], c.refusal[key.Controller()] = key, ""
	}
	return c
}

func (c *collector) serve(ctx context.Context, conn *link.Conn) error {
	for {
		select {
		case m := <-conn.Inbox():
			controller := link.ControllerOf(m.Topic())
			if _, ours := c.refusal[controller]; !ours {
				continue
			}
			if err := conn.Publish(ctx, link.ReceiptTopic(controller), c.answer(controller, m.Payload())); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// answer deals with one message on a controller's topic, which anyone may have sent.
func (c *collector) answer(controller string, payload []byte) link.Receipt {
	var offer link.Offer
	err := json.Unmarshal(payload, &offer)
	receipt := link.Receipt{Round: fmt.Sprintf("%.64s", offer.Round), Head: offer.Head()}
	key, trusted := c.trusted[offer.Key]
	switch {
	case err != nil:
		err = errors.New("the message is not an offer")
	case !trusted || key.Controller() != controller:
		err = errors.New("the key is not trusted; if the controller has a new controller.pub, add it to --trust")
	case offer.Batch == nil:
		receipt.Held, receipt.Tips, err = c.position(key, offer.Ask)
	default:
		receipt.Held, err = c.store(key, *offer.Batch)
	}
	if err != nil {
		receipt.Held, receipt.Refused = false, err.Error()
		if c.refusal[controller] != receipt.Refused {
			c.log.Warn("refused an offer", "controller", controller, "reason", err)
		}
		c.refusal[controller] = receipt.Refused
	} else if offer.Batch != nil && receipt.Held {
		c.refusal[controller] = ""
	}
	return receipt
}
