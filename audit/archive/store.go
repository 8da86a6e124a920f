package archive

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/link"
	"github.com/flyball-control/flyball/audit/internal/logdb"
)

// branch is a history that one key has signed. A key has more than one only after a fork.
type branch struct {
	name string
	tip  audit.Head
}

// branches returns a key's histories, and the name that a new one would get.
func branches(q logdb.Queries, key audit.Key) (own []branch, nextName string, err error) {
	all, err := q.HistoriesOf(key.Controller())
	if err != nil {
		return nil, "", err
	}
	for _, h := range all {
		if h.Key != key.String() {
			continue
		}
		tip, err := q.Tip(h.Name, key)
		if err != nil {
			return nil, "", err
		}
		own = append(own, branch{h.Name, tip})
	}
	return own, audit.HistoryName(key.Controller(), len(all)+1), nil
}

// holder returns the name of a branch that passes through a head, or "".
func holder(q logdb.Queries, own []branch, head audit.Head) (string, error) {
	for _, b := range own {
		if b.tip == head {
			return b.name, nil
		}
		if held, err := q.Holds(b.name, head); held || err != nil {
			return b.name, err
		}
	}
	return "", nil
}

// position says whether the archive holds a head, and where the key's histories end.
func (c *collector) position(key audit.Key, head audit.Head) (held bool, tips []audit.Head, err error) {
	own, _, err := branches(c.db.Queries, key)
	if err != nil {
		return false, nil, err
	}
	for _, b := range own[:min(len(own), link.MaxTips)] {
		tips = append(tips, b.tip)
	}
	name, err := holder(c.db.Queries, own, head)
	return name != "", tips, err
}

// store reports whether the archive holds a batch on return. It does not if records before it are missing.
func (c *collector) store(key audit.Key, b audit.Batch) (bool, error) {
	entries, err := b.Verify(key)
	if err != nil {
		return false, err
	}
	var p placement
	if err := c.db.Update(func(tx logdb.Tx) (err error) {
		p, err = place(tx, key, b.Prev, entries)
		return err
	}); err != nil {
		return false, fmt.Errorf("the archive cannot be written: %w", err)
	}
	switch {
	case p.forkedAt > 0:
		c.log.Error("a controller has signed two conflicting histories, and both are kept; was it restored from an old copy?",
			"controller", key.Controller(), "from_record", p.forkedAt, "kept_as", p.created)
	case p.created != "":
		c.log.Info("began a history", "controller", key.Controller(), "kept_as", p.created, "key", key.String())
	}
	return p.held, nil
}

type placement struct {
	held     bool
	created  string // the name of a new history
	forkedAt uint64 // its first record that conflicts with an older one
}

// place stores those of the verified entries after prev that the archive lacks.
func place(tx logdb.Tx, key audit.Key, prev audit.Head, entries []audit.Entry) (placement, error) {
	own, newName, err := branches(tx.Queries, key)
	if err != nil {
		return placement{}, err
	}
	heads := []audit.Head{prev} // heads[i] comes before entries[i]
	for _, e := range entries {
		heads = append(heads, e.Head)
	}
	for _, b := range own {
		if i := slices.Index(heads, b.tip); i == len(entries) {
			return placement{held: true}, nil
		} else if i >= 0 {
			return placement{held: true}, tx.Append(b.name, b.tip, entries[i:])
		}
	}
	if name, err := holder(tx.Queries, own, heads[len(entries)]); name != "" || err != nil {
		return placement{held: true}, err
	}

	// The entries extend no history and repeat none. They start one if the archive has all that comes before them.
	parent, err := holder(tx.Queries, own, prev)
	if err != nil || parent == "" && prev != audit.Origin(key) {
		return placement{}, err
	}
	p := placement{held: true, created: newName}
	for _, b := range own {
		shared, err := sharedLength(tx, b.name, prev.Seq, entries)
		if err != nil {
			return placement{}, err
		}
		p.forkedAt = max(p.forkedAt, prev.Seq+shared+1)
	}
	if err := tx.AddHistory(newName, key, p.forkedAt); err != nil {
		return placement{}, err
	}
	if err := copyHistory(tx, parent, newName, prev.Seq); err != nil {
		return placement{}, err
	}
	return p, tx.Append(newName, prev, entries)
}

// sharedLength counts the leading entries that a history also has after the given record.
func sharedLength(tx logdb.Tx, name string, after uint64, entries []audit.Entry) (n uint64, err error) {
	for e, err := range tx.Entries(name, after) {
		if err != nil || n == uint64(len(entries)) || e.Head != entries[n].Head {
			return n, err
		}
		n++
	}
	return n, nil
}

// copyHistory copies records 1 to last, so that each side of a fork can be read and verified alone.
func copyHistory(tx logdb.Tx, from, to string, last uint64) error {
	for done := uint64(0); done < last; {
		b, err := tx.Batch(from, done+1)
		entries, unpackErr := b.Unpack()
		if err := cmp.Or(err, unpackErr); err != nil {
			return err
		}
		done = min(b.Head.Seq, last)
		if err := tx.Append(to, b.Prev, entries[:done-b.Prev.Seq]); err != nil {
			return err
		}
	}
	return nil
}
