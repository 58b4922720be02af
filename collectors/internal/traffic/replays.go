package traffic

import (
	"bytes"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// replays counts marked messages by actor and reason, from one report to the next.
type replays struct {
	maxValues, maxBytes int

	all       []collectors.MarkedReplay
	spellings map[string]int
	spelling  []byte
	// turns has the same messages in their order, with an entry for each change of actor or reason.
	// It is given up once the replays are seen to run side by side.
	turns      []collectors.MarkedReplay
	sideBySide bool
}

func (r *replays) count(actor, reason []byte) {
	r.spelling = spell(r.spelling[:0], actor, reason)
	i, known := r.spellings[string(r.spelling)]
	if !known {
		i = r.place(message.Clean(bytes.TrimSpace(actor), r.maxBytes), message.Clean(bytes.TrimSpace(reason), r.maxBytes))
		if len(r.spellings) < r.maxValues {
			r.spellings[string(r.spelling)] = i
		}
	}
	r.all[i].Messages++
	if !r.sideBySide {
		r.countTurn(r.all[i].Actor, r.all[i].Reason)
	}
}

func (r *replays) countTurn(actor, reason string) {
	if n := len(r.turns); n == 0 || r.turns[n-1].Actor != actor || r.turns[n-1].Reason != reason {
		r.turns = append(r.turns, collectors.MarkedReplay{Actor: actor, Reason: reason})
	}
	r.turns[len(r.turns)-1].Messages++
	r.sideBySide = len(r.turns) >= 2*len(r.all)
}

// place keeps an absent actor or reason absent past the cap too: that is what makes a replay untraced.
func (r *replays) place(actor, reason string) int {
	same := func(replay collectors.MarkedReplay) bool { return replay.Actor == actor && replay.Reason == reason }
	if len(r.all) >= r.maxValues && !slices.ContainsFunc(r.all, same) {
		actor, reason = otherIfSet(actor), otherIfSet(reason)
	}
	if i := slices.IndexFunc(r.all, same); i >= 0 {
		return i
	}
	r.all = append(r.all, collectors.MarkedReplay{Actor: actor, Reason: reason})
	return len(r.all) - 1
}

func otherIfSet(text string) string {
	if text == "" {
		return ""
	}
	return message.Other
}

func (r *replays) take() []collectors.MarkedReplay {
	all := r.turns
	if r.sideBySide {
		all = r.all
	}
	r.all, r.turns, r.sideBySide = nil, nil, false
	clear(r.spellings)
	return all
}
