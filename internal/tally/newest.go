package tally

import (
	"cmp"
	"slices"

	"dlqwatch/collectors"
)

// rank orders letters for a page. One that just arrived comes first, whatever its stamp says.
type rank struct {
	arrived, failed tick
	at              Position
}

func newerFirst(a, b rank) int {
	return cmp.Or(cmp.Compare(b.arrived, a.arrived), cmp.Compare(b.failed, a.failed), b.at.compare(a.at))
}

type described struct {
	rank
	stamp   tick
	outside bool
	letter  collectors.Letter
}

// newest keeps the words for more letters than a page lists, since the newest may be dealt with first.
type newest struct {
	listed  int
	letters []described
}

const keptPerListed = 4

func (n *newest) has(at Position) bool {
	return slices.ContainsFunc(n.letters, func(d described) bool { return d.at == at })
}

func (n *newest) wants(r rank) bool {
	full := len(n.letters) >= n.listed*keptPerListed
	return n.listed > 0 && (!full || newerFirst(r, n.letters[len(n.letters)-1].rank) < 0)
}

func (n *newest) add(d described) {
	i, _ := slices.BinarySearchFunc(n.letters, d.rank, func(d described, r rank) int { return newerFirst(d.rank, r) })
	n.letters = slices.Insert(n.letters, i, d)
	n.letters = n.letters[:min(len(n.letters), n.listed*keptPerListed)]
}

func (n *newest) list() []collectors.Letter {
	var letters []collectors.Letter
	for _, d := range n.letters[:min(len(n.letters), n.listed)] {
		letters = append(letters, d.letter)
	}
	return letters
}

// Undescribed lists pending letters that a page should name, but whose words were dropped for newer letters
// that have since left. Adding them again as Reread restores the words.
func (t *Tally) Undescribed() []Position {
	var wanted []Position
	for _, e := range t.entries {
		if len(e.newest.letters) >= min(e.newest.listed, e.held) {
			continue
		}
		best := newest{listed: e.newest.listed}
		for partition, l := range e.ledgers {
			for r := range l.backward() {
				if candidate := (rank{r.failed, r.failed, Position{partition, r.offset}}); best.wants(candidate) {
					best.add(described{rank: candidate})
				}
			}
		}
		for _, d := range best.letters {
			if !e.newest.has(d.at) {
				wanted = append(wanted, d.at)
			}
		}
	}
	slices.SortFunc(wanted, Position.compare)
	return slices.Compact(wanted)
}
