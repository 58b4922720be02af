package decision

import (
	"fmt"
	"strings"
	"time"

	"dlqwatch/collectors"
)

// Evidence is what showed the outcome of letters that no person settled.
type Evidence struct {
	// Source and Stream are where the replay was seen. For `done_when`, Source is where the query ran, and the rest is empty.
	Source collectors.SourceName `json:"source,omitempty"`
	Stream string                `json:"stream,omitempty"`
	// From and Until are when the first and the last of the replays were published.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Consumers have passed the replay. There are none if it has failed again.
	Consumers []string `json:"consumers,omitempty"`
	// Actor and Reason are what the replay says of itself.
	Actor  string `json:"actor,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Replays is how often the event is known to have been replayed, this time included.
	Replays int `json:"replays,omitempty"`
}

// String words the evidence in one line. It holds text from messages.
func (e *Evidence) String() string {
	if e.Stream == "" {
		return fmt.Sprintf("done_when on %s", e.Source)
	}
	text := "replayed"
	if e.Replays > 1 {
		text += fmt.Sprintf(" %d times, last", e.Replays)
	}
	text += " on " + e.Stream
	if e.Actor != "" {
		text += " by " + e.Actor
	}
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	if len(e.Consumers) > 0 {
		text += ", passed by " + strings.Join(e.Consumers, ", ")
	}
	return text
}
