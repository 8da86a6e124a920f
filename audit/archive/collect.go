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
	"github.com/flyball-control/flyball/internal/uplink"
)

// CollectConfig is what Collect needs.
type CollectConfig struct {
	Broker uplink.Broker // the same as ship.Broker
	Path   string        // of the archive, which is created if need be
	Trust  []string      // paths of the public keys whose records are taken
	Log    *slog.Logger  // nil is silent

	// Each, if set, is called once: when the archive is open, and when the collector first listens to the broker.
	Opened, Ready func()
}

// Collect stores what controllers ship until ctx ends, and then returns nil.
// It returns an error at once if cfg is wrong. It outlasts a failing broker or disk, and logs them.
func Collect(ctx context.Context, cfg CollectConfig) error {
	if err := cfg.Broker.CheckFiles(); err != nil {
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
		c.review(key.Controller())
	}
	if cfg.Opened != nil {
		cfg.Opened()
	}
	var ready sync.Once
	client := uplink.Client{Broker: cfg.Broker, Topics: topics, Log: c.log}
	uplink.Keep(ctx, client, func(ctx context.Context, conn *uplink.Conn) error {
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
	retired map[string]bool      // likewise
	refusal map[string]string    // for each trusted name, the last refusal logged
}

func newCollector(db *logdb.DB, keys []audit.Key, log *slog.Logger) *collector {
	c := &collector{
		db: db, log: log,
		trusted: map[string]audit.Key{}, retired: map[string]bool{}, refusal: map[string]string{},
	}
	for _, key := range keys {
		c.trusted[key.String()], c.refusal[key.Controller()] = key, ""
	}
	return c
}

// One commit takes the offers that are waiting, up to either limit.
// With a sync for each, a disk would serve only some hundred controllers.
const (
	groupOffers = 256
	groupBytes  = 1 << 20
)

// job is one message on a controller's topic, which anyone may have sent, on its way to a receipt.
type job struct {
	controller string
	offer      link.Offer
	key        audit.Key
	cut        audit.Cut     // the key's origin, unless the offer has one
	entries    []audit.Entry // verified
	placement
	tips []audit.Head
	err  error
}

func (c *collector) serve(ctx context.Context, conn *uplink.Conn) error {
	for {
		var jobs []*job
		for size := 0; len(jobs) == 0 || len(conn.Inbox()) > 0 && len(jobs) < groupOffers && size < groupBytes; {
			select {
			case m := <-conn.Inbox():
				controller := uplink.ControllerOf(m.Topic())
				_, ours := c.refusal[controller]
				if ours {
					jobs, size = append(jobs, c.admit(controller, m.Payload())), size+len(m.Payload())
				}
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		c.commit(jobs)
		for _, j := range jobs {
			if err := conn.Publish(ctx, link.ReceiptTopic(j.controller), c.receipt(j)); err != nil {
				return err
			}
		}
	}
}

// admit checks all that can be checked of a message without the archive.
func (c *collector) admit(controller string, payload []byte) *job {
	j := &job{controller: controller}
	err := json.Unmarshal(payload, &j.offer)
	j.key = c.trusted[j.offer.Key]
	switch {
	case err != nil:
		j.err = errors.New("the message is not an offer")
	case j.key.Controller() != controller:
		j.err = errors.New("the key is not trusted; if the controller has a new controller.pub, add it to --trust")
	case c.retired[j.offer.Key]:
		j.err = errors.New("the key is retired, since another box has replaced this one; switch it off, " +
			"and keep its journal")
	case j.offer.Batch != nil:
		j.cut, j.err = audit.OpenCut(j.offer.Cut, j.key)
		if j.err == nil {
			j.entries, j.err = j.offer.Batch.Verify(j.key)
		}
	}
	return j
}

// commit carries out the jobs in one transaction.
// If that fails it tries each alone, so that none is held up by another.
func (c *collector) commit(jobs []*job) {
	err := c.db.Update(func(tx logdb.Tx) (err error) {
		for _, j := range jobs {
			switch {
			case err != nil || j.err != nil:
			case j.offer.Batch == nil:
				j.held, j.tips, err = position(tx.Queries, j.key, j.offer.Ask)
			default:
				j.placement, err = place(tx, j.key, j.cut, j.offer.Batch.Prev, j.entries)
			}
		}
		return err
	})
	for i := 0; err != nil && i < len(jobs); i++ {
		// A disk that is locked or failing would make each of them wait for the same answer.
		if len(jobs) > 1 && !logdb.IsTransient(err) {
			c.commit(jobs[i : i+1])
		} else {
			jobs[i].err = cmp.Or(jobs[i].err, fmt.Errorf("the archive cannot be written: %w", err))
		}
	}
}

// receipt answers a job that has been committed, and logs what is news.
func (c *collector) receipt(j *job) link.Receipt {
	receipt := link.Receipt{Round: fmt.Sprintf("%.64s", j.offer.Round), Head: j.offer.Head()}
	if j.err != nil {
		receipt.Refused = j.err.Error()
		if c.refusal[j.controller] != receipt.Refused {
			c.log.Warn("refused an offer", "controller", j.controller, "reason", j.err)
		}
		c.refusal[j.controller] = receipt.Refused
		return receipt
	}
	receipt.Held, receipt.Tips = j.held, j.tips
	if j.offer.Batch != nil && j.held {
		c.refusal[j.controller] = ""
	}
	if j.created != "" {
		defer c.review(j.controller)
	}
	switch {
	case j.forkedAt > 0:
		c.log.Error("a controller has signed two conflicting histories, and both are kept; "+
			"was it restored from an old copy?",
			"controller", j.controller, "from_record", j.forkedAt, "kept_as", j.created)
	case j.created != "" && j.cut.Signed != "":
		c.log.Warn("began a history that lacks its earlier records",
			"controller", j.controller, "kept_as", j.created, "because", j.cut.String())
	case j.created != "":
		c.log.Info("began a history", "controller", j.controller, "kept_as", j.created, "key", j.key.String())
	}
	return receipt
}
