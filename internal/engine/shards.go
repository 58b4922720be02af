package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/store"
)

// Shards share no state, so one that an edit gives another's pending letters cannot ask whether they have paged.
// It remembers instead since when the others have watched each store. A letter that failed since then was an arrival there.

// shardSection has a foreignClaim for each DLQ of the families that other processes run, under a hash of the entry.
const shardSection store.Section = "shards"

type foreignClaim struct {
	Store   string         `json:"store,omitempty"`
	Pattern *regexp.Regexp `json:"pattern,omitempty"`
	Since   time.Time      `json:"since,omitzero"`
	// Except has, in the claim of an adopter, the stores that this process watched itself.
	Except []foreignClaim `json:"except,omitempty"`
}

func (c foreignClaim) covers(store string) bool {
	return c.target().Covers(store) && !slices.ContainsFunc(c.Except, func(own foreignClaim) bool { return own.covers(store) })
}

func (c foreignClaim) target() collectors.Target {
	return collectors.Target{Store: c.Store, Pattern: c.Pattern}
}

// noteForeignClaims stores the other processes' entries, and finds those that the configuration has changed or dropped.
func (e *Engine) noteForeignClaims(now time.Time) {
	stored := e.options.Store
	before := map[string]foreignClaim{}
	for key, data := range stored.Entries(shardSection) {
		if claim := (foreignClaim{}); json.Unmarshal(data, &claim) == nil {
			before[key] = claim
		}
	}
	e.releasedClaims = maps.Clone(before)
	note := func(claim foreignClaim, entry []byte) {
		claim.Since = now
		for _, earlier := range before {
			if earlier.target().Name() == claim.target().Name() && earlier.Since.Before(claim.Since) {
				claim.Since = earlier.Since
			}
		}
		data, _ := json.Marshal(claim) // A claim is plain data, and so is an entry.
		sum := sha256.Sum256(entry)
		key := hex.EncodeToString(sum[:8])
		stored.Put(shardSection, key, data)
		delete(e.releasedClaims, key)
	}
	for _, family := range e.config.Elsewhere {
		for _, dlq := range family.DLQs {
			entry, _ := json.Marshal(dlq.DLQWatch)
			note(foreignClaim{Store: dlq.Store, Pattern: dlq.Pattern}, entry)
		}
		if family.Adopts != "" {
			claim := e.adoptersClaim(family.Adopts)
			entry, _ := json.Marshal(claim)
			note(claim, append(entry, family.Name...))
		}
	}
}

var anyStore = regexp.MustCompile("")

// adoptersClaim stands for whatever another process may have adopted on a source. It changes, and so is released,
// when a family of this process claims one more store there.
func (e *Engine) adoptersClaim(source collectors.SourceName) foreignClaim {
	claim := foreignClaim{Pattern: anyStore}
	for _, family := range e.config.Families {
		for _, dlq := range family.DLQs {
			if dlq.Source == source {
				claim.Except = append(claim.Except, foreignClaim{Store: dlq.Store, Pattern: dlq.Pattern})
			}
		}
	}
	return claim
}

// wasWatchedElsewhere reports whether a DLQ has a pending letter that arrived under one of the released claims.
func (e *Engine) wasWatchedElsewhere(d *collectors.DLQ) bool {
	if d.Pageable != nil {
		d = d.Pageable
	}
	for _, claim := range e.releasedClaims {
		arrived := func(l collectors.Letter) bool { return l.FailedAt.After(claim.Since.Add(-collectors.YoungLetter)) }
		if claim.covers(d.Store) && slices.ContainsFunc(d.Newest, arrived) {
			return true
		}
	}
	return false
}

// forgetReleasedClaims does so once every letter has been read under the present configuration.
func (e *Engine) forgetReleasedClaims() {
	if len(e.releasedClaims) == 0 {
		return
	}
	for _, s := range e.sources {
		if s.lettersUnread || s.storeUnreadable {
			return
		}
	}
	for key := range e.releasedClaims {
		e.options.Store.Put(shardSection, key, nil)
	}
	e.releasedClaims = nil
}
