package kafka

import (
	"slices"
	"sort"
)

const (
	// unknownEnd stands for the end of a partition that a poll could not measure.
	unknownEnd = -1
	// ageShare makes the 2% by which an age may be off.
	ageShare = 50
	// recentRows is how many rows are added to a history before it is thinned.
	recentRows = 8
)

// pastEnds is where a topic's partitions ended in one poll, or in several that followed each other.
type pastEnds struct {
	first, last int64 // the times of those polls, in Unix milliseconds
	ends        []int64
}

func (p *pastEnds) of(id int32) int64 {
	if int(id) >= len(p.ends) {
		return unknownEnd
	}
	return p.ends[id]
}

// endHistory is where a topic's partitions ended at past polls. It tells when a record came, whatever its producer stamped it with.
type endHistory struct {
	life uint64     // the topic's idHash
	rows []pastEnds // the oldest first
	// thinned is how many of the rows are stored in older. The others are in recent, so that a poll writes little.
	thinned       int
	older, recent []byte
}

// arrival is the time within which a record came, in Unix milliseconds.
type arrival struct {
	// absent is the last poll that did not see the record, or 0 if all did. present is the first poll that saw it.
	absent, present int64
}

// arrivalOf takes an offset below the latest end of its partition, and the time between polls.
func (h *endHistory) arrivalOf(id int32, offset, interval int64) arrival {
	i := sort.Search(len(h.rows), func(i int) bool {
		row := h.lastMeasured(id, i)
		return row != nil && row.of(id) > offset
	})
	came := arrival{present: h.rows[i].first}
	if before := h.lastMeasured(id, i-1); before != nil {
		came.absent = before.last
	} else if before := h.lastWithout(id, i-1); before != nil { // The metadata of that poll may have been some polls old.
		came.absent = before.last - (mostPollsPerRequest-1)*interval
	}
	return came
}

// lastWithout returns the last row up to an index from before a partition was added to its topic, or nil.
func (h *endHistory) lastWithout(id int32, index int) *pastEnds {
	for ; index >= 0; index-- {
		if partitions := len(h.rows[index].ends); partitions > 0 && partitions <= int(id) {
			return &h.rows[index]
		}
	}
	return nil
}

// lastMeasured returns the last row up to an index that has the end of a partition, or nil.
func (h *endHistory) lastMeasured(id int32, index int) *pastEnds {
	for ; index >= 0; index-- {
		if h.rows[index].of(id) != unknownEnd {
			return &h.rows[index]
		}
	}
	return nil
}

func (l *lagLog) measuredEnd() int64 {
	if l.err != nil {
		return unknownEnd
	}
	return l.end
}

// outdatedBy reports whether a poll shows that the past ones say nothing of the records that are there now.
// Either the clock was set back, or a log of a topic without an id ends lower, which is all that shows of its recreation.
func (h *endHistory) outdatedBy(logs []lagLog, now int64) bool {
	if len(h.rows) == 0 {
		return false
	}
	latest := len(h.rows) - 1
	for i := 0; h.life == 0 && i < len(logs); i++ {
		if row := h.lastMeasured(int32(i), latest); row != nil && logs[i].err == nil && logs[i].end < row.of(int32(i)) {
			return true
		}
	}
	return now < h.rows[latest].last
}

// add takes the ends of a poll. It must be called in every poll, even with no logs for a topic that cannot be read.
func (h *endHistory) add(logs []lagLog, now int64) {
	if n := len(h.rows); n > 0 {
		latest := &h.rows[n-1]
		if slices.EqualFunc(latest.ends, logs, func(end int64, l lagLog) bool { return end == l.measuredEnd() }) {
			latest.last = now
			return
		}
	}
	row, cut := pastEnds{first: now, last: now, ends: make([]int64, len(logs))}, false
	for i := range logs {
		row.ends[i] = logs[i].measuredEnd()
		cut = h.forgetPast(int32(i), row.ends[i]) || cut
	}
	h.rows = append(h.rows, row)
	if cut || len(h.rows)-h.thinned > recentRows {
		h.thin(logs, now)
		h.thinned = len(h.rows) - 1
		h.older = encodeEnds(h.life, h.rows[:h.thinned])
	}
	h.recent = encodeEnds(h.life, h.rows[h.thinned:])
}

// forgetPast drops the ends that lie past the present one of a log that was cut short, and reports whether there were any.
func (h *endHistory) forgetPast(id int32, end int64) (cut bool) {
	for end != unknownEnd {
		row := h.lastMeasured(id, len(h.rows)-1)
		if row == nil || row.of(id) <= end {
			break
		}
		row.ends[id], cut = unknownEnd, true
	}
	return cut
}

// thin drops each row whose neighbours alone date the records between them to within 2% of their age.
// Records that every group has passed matter only after a rewind, and are dated to within their whole age.
func (h *endHistory) thin(logs []lagLog, now int64) {
	kept := h.rows[:1]
	for i := 1; i < len(h.rows); i++ {
		if i+1 < len(h.rows) {
			next := &h.rows[i+1]
			width, age := next.first-kept[len(kept)-1].last, now-next.first
			if width <= age/ageShare || width <= age && next.passedIn(logs) {
				continue
			}
		}
		kept = append(kept, h.rows[i])
	}
	h.rows = slices.Clone(kept)
}

// passedIn reports whether no group waits for a record below these ends.
func (p *pastEnds) passedIn(logs []lagLog) bool {
	for i := range logs {
		if l := &logs[i]; p.of(int32(i)) > max(l.start, l.lowestCommit) {
			return false
		}
	}
	return len(logs) > 0
}
