package alerts

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// postHistory is what an incident remembers for a receiver that gets posts. Such a receiver keeps no incident that a dedup
// key could point to, so a resolve has to say by itself what has ended, and how. It is stored.
type postHistory struct {
	// Header has the names and the link of the last trigger, which the resolve repeats.
	Header *notify.Page `json:"header"`
	Began  time.Time    `json:"began"`
	// AboutLetters means that the rule fires for pending letters. Endings then counts those that have ended since Began.
	AboutLetters bool                        `json:"about_letters,omitempty"`
	Endings      map[collectors.State]uint64 `json:"endings,omitempty"`
	// Reminder means that the queued trigger is to be posted only if a replica has posted a resolve.
	Reminder bool `json:"reminder,omitempty"`
	// Resolution is written once, so that every attempt says the same.
	Resolution *notify.Page `json:"resolution,omitempty"`
}

// moved is the history for an incident at another address. A nil history stays nil.
func (t *postHistory) moved() *postHistory {
	if t == nil {
		return nil
	}
	return &postHistory{Header: t.Header, Began: t.Began, AboutLetters: t.AboutLetters, Endings: maps.Clone(t.Endings)}
}

// header returns the part of a page that names its family, owner and rule. It holds no business key.
func header(page *notify.Page) *notify.Page {
	kept, all := *page, page.Details
	kept.Summary = ""
	kept.Details = notify.Details{Family: all.Family, Owner: all.Owner, Criticality: all.Criticality, Rule: all.Rule, Since: all.Since}
	kept.Links = slices.DeleteFunc(slices.Clone(page.Links), func(link notify.Link) bool { return link.Href != page.StatusURL })
	return &kept
}

// noteTrigger is called before a trigger is queued as a post.
func (i *incident) noteTrigger(now time.Time, page *notify.Page) {
	// A resolve that is under way may arrive, and the endings that it reports must not be counted again.
	resolving := i.Resolve && i.Trigger == nil && i.attempt.state == inFlight
	if i.Posts == nil || resolving {
		i.Posts = &postHistory{Began: now}
	}
	i.Posts.Header, i.Posts.Reminder, i.Posts.Resolution = header(page), false, nil
}

// remind queues a trigger that only makes sure that no replica has told the readers that the incident is over.
func (a *alert) remind(inc *incident, page *notify.Page) {
	inc.Trigger, inc.Posts.Reminder = page, true
	a.Deferred, a.changed = deferredRepeat, true
}

// endedSince returns how many letters of a family have ended since it was last observed, by state, or nil if none has.
func (p *Pager) endedSince(family collectors.Family, total collectors.Endings) (ended map[collectors.State]uint64) {
	before := p.endings[family]
	if total.Letters == before.Letters {
		return nil
	}
	p.endings[family], ended = total, map[collectors.State]uint64{}
	for i, state := range collectors.EndStates {
		if total.Letters[i] > before.Letters[i] {
			ended[state] = total.Letters[i] - before.Letters[i]
		}
	}
	return ended
}

// noteEndings adds letters that have just ended to the incidents whose resolve has not been written.
func (a *alert) noteEndings(ended map[collectors.State]uint64) {
	rule := a.verdict.Rule
	for _, inc := range a.Incidents {
		t := inc.Posts
		if t == nil || t.Resolution != nil {
			continue
		}
		set(a, &t.AboutLetters, aboutLetters(rule.Signal) || (rule.UntilZero != nil && *rule.UntilZero == rules.DLQMessages))
		if !t.AboutLetters || len(ended) == 0 {
			continue
		}
		if t.Endings == nil {
			t.Endings = map[collectors.State]uint64{}
		}
		for state, n := range ended {
			t.Endings[state] += n
		}
		a.EndedSinceMove, a.changed = len(a.MovedTo) > 0, true
	}
}
