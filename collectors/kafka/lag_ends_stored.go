package kafka

import (
	"encoding/binary"
	"slices"

	"dlqwatch/collectors"
)

// lastPollKey is the entry with the time of the last poll. It is the `last` of the latest row of every history,
// so that a topic that stands still is not written again.
const lastPollKey = "ends"

func olderEndsKey(topic string) string  { return "ends/" + topic }
func recentEndsKey(topic string) string { return "ends/" + topic + "/recent" }

// loadEnds returns a topic's stored history. It is empty where there is none, or a damaged one.
func loadEnds(from collectors.Checkpoint, topic string) endHistory {
	h := endHistory{older: from[olderEndsKey(topic)], recent: from[recentEndsKey(topic)]}
	life, recent := decodeEnds(h.recent)
	olderLife, older := decodeEnds(h.older)
	if len(recent) == 0 || len(older) > 0 && olderLife != life {
		return endHistory{}
	}
	h.life, h.rows, h.thinned = life, slices.Concat(older, recent), len(older)
	lastPoll, _ := binary.Varint(from[lastPollKey])
	latest := &h.rows[len(h.rows)-1]
	latest.last = max(latest.last, lastPoll)
	return h
}

// storeEnds puts the histories of a poll into a checkpoint.
func storeEnds(next collectors.Checkpoint, streams map[string]*lagStream, now int64) {
	stored := false
	for name, s := range streams {
		if s.ends.older != nil {
			next[olderEndsKey(name)] = s.ends.older
		}
		if s.ends.recent != nil {
			next[recentEndsKey(name)], stored = s.ends.recent, true
		}
	}
	if stored {
		next[lastPollKey] = binary.AppendVarint(nil, now)
	}
}

// encodeEnds writes signed varints: the topic's life, and then for each row the time since the row before,
// the time from its first poll to its last, the number of its ends, and how far each is past the one in the row before.
func encodeEnds(life uint64, rows []pastEnds) []byte {
	const usualSize = 512 // So much needs no allocation but the last.
	entry := binary.AppendVarint(make([]byte, 0, usualSize), int64(life))
	var before pastEnds
	for _, row := range rows {
		entry = binary.AppendVarint(entry, row.first-before.last)
		entry = binary.AppendVarint(entry, row.last-row.first)
		entry = binary.AppendVarint(entry, int64(len(row.ends)))
		for id, end := range row.ends {
			entry = binary.AppendVarint(entry, end-before.of(int32(id)))
		}
		before = row
	}
	return append([]byte(nil), entry...)
}

// decodeEnds returns no rows for an entry that is absent or damaged.
func decodeEnds(entry []byte) (life uint64, rows []pastEnds) {
	whole := true
	take := func() int64 {
		value, size := binary.Varint(entry)
		whole = whole && size > 0
		entry = entry[max(0, size):]
		return value
	}
	life = uint64(take())
	var before pastEnds
	for whole && len(entry) > 0 {
		row := pastEnds{first: before.last + take()}
		row.last = row.first + take()
		count := take()
		if count < 0 || count > int64(len(entry)) {
			return 0, nil
		}
		row.ends = make([]int64, count)
		for id := range row.ends {
			row.ends[id] = before.of(int32(id)) + take()
		}
		rows, before = append(rows, row), row
	}
	if !whole {
		return 0, nil
	}
	return life, rows
}
