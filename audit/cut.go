package audit

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/note"
)

// History is what a log claims about one chain. Verify checks all of it.
type History struct {
	Name string
	Key  string
	Cut  string // a signed Cut; empty if the history begins with record 1
}

// Cut is a controller's signed word that its journal no longer holds the records up to a head.
// A history may begin there. Without one, nobody can remove the front of a log unseen.
type Cut struct {
	Head      Head
	Delivered uint64 // the last of those records for which the controller knew of a receipt
	Signed    string // empty for the Cut before record 1
}

const cutForm = "flyball cut v1\n%d\n%x\n%d\n"

// SignCut returns the cut at a head.
func SignCut(head Head, delivered uint64, signer note.Signer) (Cut, error) {
	c := Cut{Head: head, Delivered: min(delivered, head.Seq)}
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(cutForm, head.Seq, head.Hash, c.Delivered)}, signer)
	c.Signed = string(signed)
	return c, err
}

// OpenCut reads a cut that must be signed with the key. An empty one stands for the key's origin.
func OpenCut(signed string, key Key) (Cut, error) {
	if signed == "" {
		return Cut{Head: Origin(key)}, nil
	}
	c := Cut{Signed: signed}
	if !key.scan(signed, cutForm, &c.Head, &c.Delivered) {
		return Cut{}, errors.New("the removal of the earlier records was not signed with the controller's key")
	}
	return c, nil
}

// String says what became of the records that were cut.
func (c Cut) String() string {
	fate := "with a collector's receipt"
	if c.Delivered < c.Head.Seq {
		fate = fmt.Sprintf("those from %d on with no known receipt", c.Delivered+1)
	}
	return fmt.Sprintf("the records up to %d have left the controller's journal, %s", c.Head.Seq, fate)
}
