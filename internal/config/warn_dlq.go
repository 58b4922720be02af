package config

import (
	"fmt"
	"time"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// unresolvedDLQ is an entry whose letters nothing marks as handled.
type unresolvedDLQ struct {
	node    *decode.Node
	warning string
}

func (f *familyResolver) noteUnresolved() {
	for _, dlq := range f.spec.DLQs {
		if entries := f.entriesOf(dlq); entries.WithoutResolver != "" && !dlq.node.Has("resolved_by") && len(dlq.value.ClosedBy) == 0 && f.family.DoneWhen == nil {
			f.unresolved = append(f.unresolved, unresolvedDLQ{dlq.node, entries.WithoutResolver})
		}
	}
}

// warnOfUnresolved gives one warning for all such entries, so that they do not bury the others.
func (r *resolver) warnOfUnresolved() {
	if len(r.unresolved) == 0 {
		return
	}
	first, others := r.unresolved[0], ""
	if more := len(r.unresolved) - 1; more > 0 {
		others = fmt.Sprintf(". The same holds for %d more, which `dlqwatch audit` lists under `dlq-resolvable`", more)
	}
	r.Warnf(first.node, "%s%s", first.warning, others)
}

func (f *familyResolver) warnOfIgnoreBefore() {
	for _, dlq := range f.spec.DLQs {
		if dlq.node == nil || dlq.value.IgnoreBefore.IsZero() {
			continue
		}
		at := dlq.node.At("ignore_before")
		if dlq.value.IgnoreBefore.After(time.Now()) {
			f.Warnf(at, "this time has yet to come, and a letter that fails until then is not pending and pages nobody: write a time in the past")
		}
		if format, _ := message.FindFormat(string(dlq.value.Format)); format.KeepsOriginalTime {
			f.Warnf(at, "letters of the format `%s` have no failure time, only their event's. A process that starts later cannot tell whether one with an "+
				"earlier time failed before this or since: it leaves the letter out, flags the DLQ `approximate`, and resolves no incident of the family "+
				"while the letter is there. End the old letters with `dlqwatch settle %s --until=TIME` instead", format.Name, f.family.Name)
		}
	}
}
