package kafka

import (
	"context"
	"encoding/binary"
	"regexp"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
)

// patternPrefix starts the checkpoint entries that say a pattern has been tried, so that a topic it matches later is new.
// An entry has the byte 1 or, if topics may have been hidden from the login, the Unix time of the try in 8 bytes.
const patternPrefix = "kafka/pattern/"

// loginRights is whether topics may be hidden from the login, and the layout for which that was last asked.
type loginRights struct {
	limited  bool
	askedFor *topology
}

// notePatterns returns the checkpoint of a poll.
func (l *letterLane) notePatterns(ctx context.Context, layout *topology) collectors.Checkpoint {
	if len(l.metadata.patterns) > 0 && l.rights.askedFor != layout {
		if limited, err := l.client.mayHideTopics(ctx); err == nil {
			l.rights = loginRights{limited, layout}
		}
	}
	next, tried := collectors.Checkpoint{}, []byte{1}
	if l.rights.limited {
		tried = binary.BigEndian.AppendUint64(nil, unsigned(time.Now().Truncate(time.Minute).Unix()))
	}
	for _, target := range l.metadata.patterns {
		next[patternPrefix+target.Pattern.String()] = tried
	}
	return next
}

// newTopics returns those of some topics that have been created since the last poll, which may have run under another configuration.
func (l *letterLane) newTopics(ctx context.Context, names []string, from collectors.Checkpoint) map[string]bool {
	isNew, doubtful := map[string]bool{}, map[string]*topicSample{}
	var triedAt time.Time
	for _, text := range namesAfter(patternPrefix, from) {
		pattern, err := regexp.Compile(text)
		for _, name := range names {
			if err != nil || !pattern.MatchString(name) {
				continue
			}
			if tried := from[patternPrefix+text]; len(tried) == 8 {
				triedAt = time.Unix(int64(binary.BigEndian.Uint64(tried)), 0) //nolint:gosec // it was an int64
				doubtful[name] = &topicSample{wanted: discovery.SampleSize}
			} else {
				isNew[name] = true
			}
		}
	}
	if len(doubtful) > 0 && l.client.readNewest(ctx, doubtful) == nil {
		for name, sample := range doubtful {
			isNew[name] = !sample.MayPredate(triedAt)
		}
	}
	return isNew
}
