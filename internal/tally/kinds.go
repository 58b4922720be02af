package tally

import (
	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// kind is what many letters have in common, so that each keeps only a number for it.
type kind struct {
	reason  string
	signals string // one byte for each of the entry's signals: 1 where it matches
	outside bool   // of the resolver's reach
}

type kindID uint32

// kinds counts the pending letters of each kind.
type kinds struct {
	reasons *message.Labels
	ids     map[kind]kindID
	slots   []kindSlot
	free    []kindID
	letters map[string]int64 // by reason
}

type kindSlot struct {
	kind
	letters int64
}

func newKinds(reasons *message.Labels) kinds {
	return kinds{reasons: reasons, ids: map[kind]kindID{}, letters: map[string]int64{}}
}

func (k *kinds) add(of kind) kindID {
	of.reason = k.reasons.OfString(of.reason)
	id, known := k.ids[of]
	if !known {
		id = k.open(of)
	}
	k.slots[id].letters++
	k.letters[of.reason]++
	return id
}

func (k *kinds) open(of kind) kindID {
	id := kindID(len(k.slots))
	if n := len(k.free); n > 0 {
		id, k.free = k.free[n-1], k.free[:n-1]
	} else {
		k.slots = append(k.slots, kindSlot{})
	}
	k.slots[id].kind, k.ids[of] = of, id
	return id
}

func (k *kinds) remove(id kindID) {
	slot := &k.slots[id]
	if slot.letters--; slot.letters == 0 {
		delete(k.ids, slot.kind)
		k.free = append(k.free, id)
	}
	if k.letters[slot.reason]--; k.letters[slot.reason] == 0 {
		delete(k.letters, slot.reason)
		k.reasons.Retain(func(reason string) bool { return k.letters[reason] > 0 })
	}
}

func matchSignals(signals []collectors.Match, m *message.Message) string {
	matched := make([]byte, len(signals))
	for i, signal := range signals {
		if signal.Field.Finds(m) {
			matched[i] = 1
		}
	}
	return string(matched)
}

func (k *kinds) signalLevels(signals []collectors.Match) map[collectors.SignalName]int64 {
	if len(signals) == 0 {
		return nil
	}
	levels := make(map[collectors.SignalName]int64, len(signals))
	for i, signal := range signals {
		var letters int64
		for _, slot := range k.slots {
			if i < len(slot.signals) && slot.signals[i] == 1 {
				letters += slot.letters
			}
		}
		levels[signal.Signal] = letters
	}
	return levels
}
