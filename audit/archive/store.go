package archive

import (
	"cmp"
	"slices"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/audit/internal/link"
	"github.com/flyball-control/flyball/audit/internal/logdb"
)

// branch is a history that one key has signed. A key has more than one only after a fork, or a loss on the way.
type branch struct {
	name string
	cut  string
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
		tip, err := q.Tip(h.Name, audit.Origin(key)) // a history is made with its first batch
		if err != nil {
			return nil, "", err
		}
		own = append(own, branch{h.Name, h.Cut, tip})
	}
	return own, audit.HistoryName(key.Controller(), len(all)+1), nil
}

// holder returns a branch that passes through a head, or one with no name.
func holder(q logdb.Queries, own []branch, head audit.Head) (branch, error) {
	for _, b := range own {
		if b.tip == head {
			return b, nil
		}
		if held, err := q.Holds(b.name, head); held || err != nil {
			return b, err
		}
	}
	return branch{}, nil
}

// position says whether the archive holds a head, and where the key's histories end.
func position(q logdb.Queries, key audit.Key, head audit.Head) (held bool, tips []audit.Head, err error) {
	own, _, err := branches(q, key)
	if err != nil {
		return false, nil, err
	}
	slices.SortFunc(own, func(a, b branch) int { return cmp.Compare(b.tip.Seq, a.tip.Seq) })
	for _, b := range own[:min(len(own), link.MaxTips)] {
		tips = append(tips, b.tip)
	}
	b, err := holder(q, own, head)
	return b.name != "", tips, err
}

type placement struct {
	held     bool   // the archive has the batch; it does not take one if records before it are missing
	created  string // the name of a new history
	forkedAt uint64 // its first record that conflicts with an older one
}

// place stores those of the verified entries after prev that the archive lacks.
func place(tx logdb.Tx, key audit.Key, cut audit.Cut, prev audit.Head, entries []audit.Entry) (placement, error) {
	own, newName, err := branches(tx.Queries, key)
	if err != nil {
		return placement{}, err
	}
	heads := []audit.Head{prev} // heads[i] comes before entries[i]
	for _, e := range entries {
		heads = append(heads, e.Head)
	}
	for _, b := range own {
		i := slices.Index(heads, b.tip)
		if i == len(entries) {
			return placement{held: true}, nil
		} else if i >= 0 {
			return placement{held: true}, tx.Append(b.name, b.tip, entries[i:])
		}
	}
	if b, err := holder(tx.Queries, own, heads[len(entries)]); b.name != "" || err != nil {
		return placement{held: true}, err
	}

	// The entries extend no history and repeat none. They start one if the archive has all that comes before them,
	// or the controller has signed that it no longer has that.
	parent, err := holder(tx.Queries, own, prev)
	if err != nil || parent.name == "" && prev != cut.Head {
		return placement{}, err
	}
	if parent.name != "" {
		if cut, err = audit.OpenCut(parent.cut, key); err != nil {
			return placement{}, err
		}
	}
	p := placement{held: true, created: newName}
	for _, b := range own {
		at, err := conflict(tx, b.name, prev.Seq, entries)
		if err != nil {
			return placement{}, err
		}
		p.forkedAt = max(p.forkedAt, at)
	}
	if err := tx.AddHistory(audit.History{Name: newName, Key: key.String(), Cut: cut.Signed}, p.forkedAt); err != nil {
		return placement{}, err
	}
	if err := copyHistory(tx, parent.name, newName, cut.Head.Seq, prev.Seq); err != nil {
		return placement{}, err
	}
	return p, tx.Append(newName, prev, entries)
}

// conflict returns the first of the entries after a record in whose place a history has another, or 0.
func conflict(tx logdb.Tx, name string, after uint64, entries []audit.Entry) (uint64, error) {
	for e, err := range tx.Entries(name, after) {
		if err != nil || e.Head.Seq-after > uint64(len(entries)) {
			return 0, err
		}
		if e.Head != entries[e.Head.Seq-after-1].Head {
			return e.Head.Seq, nil
		}
	}
	return 0, nil
}

// copyHistory copies the records after done and up to last, so that each side of a fork can be read and verified alone.
func copyHistory(tx logdb.Tx, from, to string, done, last uint64) error {
	for done < last {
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
