package web

import (
	"cmp"
	"net/url"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/history"
)

// story is one letter, with the words and links that tell what became of it.
type story struct {
	*history.Letter
	TraceURL string
}

func newStory(letter *history.Letter, traces config.TraceURL) story {
	return story{Letter: letter, TraceURL: traces.Link(letter.TraceID)}
}

var letterStates = map[collectors.State]state{
	collectors.Pending:     {toneWarning, "Pending"},
	collectors.Handled:     {toneOK, "Handled"},
	collectors.Lost:        {toneError, "Lost"},
	collectors.Recovered:   {toneOK, "Recovered"},
	collectors.FailedAgain: {toneError, "Failed again"},
	collectors.Fixed:       {toneOK, "Fixed"},
	collectors.Compensated: {toneOK, "Compensated"},
	collectors.Discarded:   {toneIdle, "Discarded"},
}

func letterState(s collectors.State) state {
	return cmp.Or(letterStates[s], state{toneIdle, string(s)})
}

var endingWords = map[collectors.Ending]string{
	collectors.Resolved:        "The DLQ's resolver passed it.",
	collectors.Deleted:         "It was deleted from the DLQ.",
	collectors.NoLongerPending: "Its row was deleted, or is no longer pending.",
	collectors.Compacted:       "A later record with the same key took its place.",
	collectors.Expired:         "Retention removed it while it was pending.",
	collectors.Evicted:         "The DLQ's size limit pushed it out while it was pending.",
	collectors.Destroyed:       "The DLQ was deleted or cut short while it was pending.",
	collectors.Ignored:         "`ignore_before` was moved past it.",
	collectors.ReplayPassed:    "It was replayed, and its consumers passed it without a new letter.",
	collectors.DoneWhen:        "The family's `done_when` says that its key is in order.",
	collectors.ReplayFailed:    "It was replayed and failed again. A newer letter stands for it.",
}

// Ending says how the letter ended, unless a person decided that.
func (s story) Ending() string { return endingWords[s.How] }

// KeyURL finds the letters of the same key in every family.
func (s story) KeyURL() string { return "letters?" + url.Values{"key": {s.SearchKey()}}.Encode() }

// SettleURL leads to settling this letter or, if a decision has ended it, to undoing that. Otherwise it is empty.
func (s story) SettleURL() string {
	selection := url.Values{"family": {string(s.Family)}, "letter": {s.LetterID}}
	if s.Decision != "" {
		selection.Set("as", string(collectors.Pending))
	} else if s.State != collectors.Pending {
		return ""
	}
	return "settle?" + selection.Encode()
}
