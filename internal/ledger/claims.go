package ledger

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// claimant is one family, with its entries that cover a store. It counts a letter once, however many of them claim it.
type claimant struct {
	family  collectors.Family
	watches []*collectors.DLQWatch
	// dlqs has the DLQ of each entry. Entries with one label share theirs.
	dlqs []*dlq
}

// claims is what the configuration says of one store.
type claims struct {
	claimants []*claimant // those that this process reports, with unassigned last
	// unassigned is nil where another process reports it.
	unassigned *claimant
	elsewhere  []*collectors.DLQWatch
	dlqs       []*dlq
	// revision changes with whatever decides who claims a letter, or what its record says.
	revision fingerprint
}

// fingerprint is a hash of some settings. It is never 0.
type fingerprint uint32

func fingerprintOf(text []byte) fingerprint { return max(1, fingerprint(xxhash.Sum64(text))) }

func newClaims(plan collectors.Plan, store collectors.Store) claims {
	covering := slices.Clone(store.Watches)
	if covering == nil {
		for i := range plan.DLQs { // The book keeps the list, so it must not have room for all entries.
			if plan.DLQs[i].Covers(store.Name) {
				covering = append(covering, plan.DLQs[i])
			}
		}
	}
	c := claims{revision: revisionOf(covering, plan.Unassigned, store.Decoding)}
	for i := range covering {
		if watch := &covering[i]; watch.Elsewhere {
			c.elsewhere = append(c.elsewhere, watch)
		} else {
			c.add(watch, plan, store.Name)
		}
	}
	if plan.Unassigned && len(covering) > 0 {
		c.unassigned = c.add(unassignedWatch(store.Name, covering), plan, store.Name)
	}
	return c
}

func revisionOf(watches []collectors.DLQWatch, unassigned bool, decoding string) fingerprint {
	watches = slices.Clone(watches)
	for i := range watches {
		watches[i].Store, watches[i].Pattern = "", nil // How the store was found does not matter.
	}
	text, _ := json.Marshal(struct { // An entry is plain data.
		Watches    []collectors.DLQWatch
		Unassigned bool
		Decoding   string
	}{watches, unassigned, decoding})
	return fingerprintOf(text)
}

func (c *claims) add(watch *collectors.DLQWatch, plan collectors.Plan, store string) *claimant {
	owner := c.claimant(watch.Family)
	if owner == nil {
		owner = &claimant{family: watch.Family}
		c.claimants = append(c.claimants, owner)
	}
	d := owner.labelled(watch.Label(store))
	if d == nil {
		d = newDLQ(watch, watch.Label(store), plan.Limits)
		c.dlqs = append(c.dlqs, d)
	}
	d.watches = append(d.watches, watch)
	owner.watches, owner.dlqs = append(owner.watches, watch), append(owner.dlqs, d)
	return owner
}

// unassignedWatch takes a letter as handled only where all the store's entries would.
// A stray letter most likely keeps its fields where its neighbours do.
func unassignedWatch(store string, covering []collectors.DLQWatch) *collectors.DLQWatch {
	watch := covering[0]
	watch.Store, watch.Pattern, watch.Alias = store, nil, ""
	watch.Family, watch.Match, watch.Signals, watch.Elsewhere = collectors.Unassigned, nil, nil, false
	watch.ReplayGrace, watch.Followed = 0, false // It has no live stream.
	for _, other := range covering[1:] {
		watch.ClosedByHand = watch.ClosedByHand && other.ClosedByHand
		if other.ResolvedBy != watch.ResolvedBy {
			watch.ResolvedBy = ""
		}
		if other.IgnoreBefore.Before(watch.IgnoreBefore) {
			watch.IgnoreBefore = other.IgnoreBefore
		}
	}
	return &watch
}

func (c *claims) claimant(family collectors.Family) *claimant {
	for _, owner := range c.claimants {
		if owner.family == family {
			return owner
		}
	}
	return nil
}

func (c *claimant) labelled(label string) *dlq {
	for _, d := range c.dlqs {
		if d.label == label {
			return d
		}
	}
	return nil
}

// dlqOf finds where letters of a kind are reported. Those of a label that is gone stay in their family until they are read again.
func (c *claims) dlqOf(k kind) *dlq {
	owner := c.claimant(k.Family)
	if owner == nil {
		return nil
	}
	if d := owner.labelled(k.DLQ); d != nil {
		return d
	}
	return owner.dlqs[0]
}

func (c *claims) watches() []*collectors.DLQWatch {
	var watches []*collectors.DLQWatch
	for _, owner := range c.claimants {
		watches = append(watches, owner.watches...)
	}
	return watches
}

func (c *claims) families() []collectors.Family {
	families := make([]collectors.Family, len(c.claimants))
	for i, owner := range c.claimants {
		families[i] = owner.family
	}
	return families
}

// allFamilies includes those that other processes report.
func (c *claims) allFamilies() []collectors.Family {
	families := c.families()
	for _, w := range c.elsewhere {
		families = append(families, w.Family)
	}
	return families
}

// claim is one family's view of one letter.
type claim struct {
	owner *claimant
	// watch and dlq are those of the first entry that counts the letter.
	watch     *collectors.DLQWatch
	dlq       *dlq
	standing  standing
	resolvers string // as in kind
	failure   failureTime
}

// failureTime is when a letter failed, as far as that is known.
type failureTime struct {
	at millis
	// latest is set where at is only the time of the event, and the letter may have failed at any time up to this one.
	latest millis
}

// each calls take for every family that claims a letter. timeOf says when the letter failed, by an entry's format.
func (c *claims) each(l *collectors.SeenLetter, timeOf func(*collectors.DLQWatch) failureTime, take func(claim)) {
	claimed := false
	for _, owner := range c.claimants {
		takes := func(w *collectors.DLQWatch) bool { return claimedBy(l, w) }
		if owner == c.unassigned {
			if claimed || slices.ContainsFunc(c.elsewhere, takes) {
				return
			}
			takes = func(*collectors.DLQWatch) bool { return true }
		}
		if view := owner.claim(l, timeOf, takes); view.watch != nil {
			claimed = true
			take(view)
		}
	}
}

func claimedBy(l *collectors.SeenLetter, w *collectors.DLQWatch) bool {
	return (l.Claims == nil || l.Claims(w)) && (len(w.Match) == 0 || w.Match.Finds(l.Message))
}

// claim has no watch if none of the family's entries takes the letter.
func (c *claimant) claim(l *collectors.SeenLetter, timeOf func(*collectors.DLQWatch) failureTime, takes func(*collectors.DLQWatch) bool) claim {
	view := claim{owner: c}
	resolvers, resolvable := make([]byte, 0, 8), true
	for i, w := range c.watches {
		resolvers = append(resolvers, '0')
		if !takes(w) {
			continue
		}
		failure := timeOf(w)
		standing := standingOf(l, w, failure)
		if view.watch == nil || standing.outranks(view.standing) {
			view.watch, view.dlq, view.standing, view.failure = w, c.dlqs[i], standing, failure
		}
		if standing != ignored {
			resolvers[i] = '1'
			resolvable = resolvable && w.ResolvedBy != "" && (l.Outside == nil || !l.Outside(w.ResolvedBy))
		}
	}
	if resolvable {
		view.resolvers = string(resolvers)
	}
	return view
}

func standingOf(l *collectors.SeenLetter, w *collectors.DLQWatch, failure failureTime) standing {
	switch before := millisOf(w.IgnoreBefore); {
	case failure.at < before && before < failure.latest:
		return doubtful
	case failure.at < before:
		return ignored
	case l.Retry != nil && l.Retry(w).Hidden:
		return hidden
	default:
		return counted
	}
}

// outranks reports whether an entry that gives a letter this standing decides it for the family, rather than one that gives the other.
func (s standing) outranks(other standing) bool {
	order := []standing{counted, hidden, doubtful, ignored}
	return slices.Index(order, s) < slices.Index(order, other)
}

// allResolvers is the Resolvers of a letter that every entry of the family claims.
func (c *claimant) allResolvers() string {
	if slices.ContainsFunc(c.watches, func(w *collectors.DLQWatch) bool { return w.ResolvedBy == "" }) {
		return ""
	}
	return strings.Repeat("1", len(c.watches))
}

func matchSignals(signals []collectors.Match, m *message.Message) string {
	if len(signals) == 0 {
		return ""
	}
	matched := make([]byte, len(signals))
	for i, signal := range signals {
		matched[i] = '0'
		if signal.Field.Finds(m) {
			matched[i] = '1'
		}
	}
	return string(matched)
}
