package family

import (
	"slices"

	"dlqwatch/internal/snapshot"
)

// TakeReplayed returns what has been seen replayed since the last call. Unlike the trail it leaves nothing out.
func (f *Family) TakeReplayed() []snapshot.Replay {
	replayed := f.replayed
	f.replayed = nil
	return replayed
}

// Unreadable names, in order, the sources that are down and the resources that cannot be read on the others. unread reports
// that this is not known yet, because nothing has failed and some source has not been tried since a start, an edit or a gap.
func (f *Family) Unreadable() (names []string, unread bool) {
	for _, s := range f.sources {
		unread = unread || s.awaitsReading()
		if s.has(failed) {
			add(&names, "source "+string(s.name))
			continue
		}
		for _, l := range s.lanes {
			if l.state != read {
				continue
			}
			for resource := range l.unreadable {
				add(&names, string(resource)+" on "+string(s.name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), unread && len(names) == 0
}
