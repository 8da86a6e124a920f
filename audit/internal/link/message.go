package link

import (
	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/uplink"
)

// This compiles only if a packet fits the largest batch in base64.
const _ uint = uplink.MaxMessageSize - audit.MaxBatchSize*3/2

// OfferTopic is where a controller sends its records.
func OfferTopic(controller string) string { return uplink.Topic(controller, "offer") }

// ReceiptTopic is where a collector answers.
func ReceiptTopic(controller string) string { return uplink.Topic(controller, "receipt") }

// Offer asks whether the collector holds a head and, if it has a batch, supplies the records up to it.
type Offer struct {
	Round string       `json:"round"` // echoed, so that answers to an earlier attempt or another process are ignored
	Key   string       `json:"key"`
	Ask   audit.Head   `json:"ask,omitzero"` // ignored if there is a batch
	Batch *audit.Batch `json:"batch,omitempty"`
	Cut   string       `json:"cut,omitempty"` // signed, if the journal begins with this batch and not with record 1
}

// Head returns the head that the offer is about.
func (o Offer) Head() audit.Head {
	if o.Batch != nil {
		return o.Batch.Head
	}
	return o.Ask
}

// MaxTips bounds the tips in a receipt.
const MaxTips = 16

// Receipt answers an offer. All that it reports is on the collector's disk.
type Receipt struct {
	Round   string       `json:"round"`
	Head    audit.Head   `json:"head"`              // the offer's
	Held    bool         `json:"held"`              // the archive has every record up to Head
	Tips    []audit.Head `json:"tips,omitempty"`    // for an offer with no batch, the ends of the key's histories
	Refused string       `json:"refused,omitempty"` // why offering again is unlikely to help
}
