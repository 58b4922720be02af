package jetstream

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
)

// stream is the server's account of a stream at one moment.
type stream struct {
	streamConfig
	streamState
	created time.Time
	// now is the server's clock where it tells it, and ours otherwise. Ages are measured on it.
	now time.Time
	// leaderless means that the answer came from a replica that may be behind.
	leaderless bool
	clustered  bool
	// upstreamsDown describes the mirrored or sourced streams that it gets nothing from.
	upstreamsDown []string
}

// retention is a stream's retention policy, in the server's words.
type retention string

const (
	// limitsRetention keeps a message although it has been acknowledged.
	limitsRetention retention = "limits"
	// interestRetention drops the messages that no consumer wants.
	interestRetention retention = "interest"
)

func (c *streamConfig) keepsAcked() bool { return c.retention == limitsRetention }

type streamConfig struct {
	name          string
	subjects      []string
	retention     retention
	mirrors       bool
	discardsNew   bool
	allowsDirect  bool
	allowsTTL     bool
	writesMarkers bool
	maxMessages   int64 // these three are 0 or less for no limit
	maxBytes      int64
	maxPerSubject int64
	maxAge        time.Duration
	// settings is the whole `config` object.
	settings gjson.Result
}

type streamState struct {
	messages  uint64
	bytes     uint64
	first     uint64
	last      uint64
	firstTime time.Time
	lastTime  time.Time
	consumers int64
	holes     uint64   // messages removed from between first and last
	deleted   []uint64 // their sequences, ascending, when they were asked for
}

// removed counts every message that has ever left the stream.
func (s streamState) removed() uint64 { return s.last - s.messages }

// extent is the sequences that may hold a message. It is empty, at the stream's end, if none does.
func (s streamState) extent() collectors.Range {
	if s.messages == 0 {
		return collectors.Range{From: s.last + 1, To: s.last + 1}
	}
	return collectors.Range{From: s.first, To: s.last + 1}
}

func (s streamState) meanSize() int { return int(s.bytes / max(1, s.messages)) }

// generation is the time of creation, which tells a stream from an earlier one of the same name.
func (s *stream) generation() uint64 { return uint64(s.created.UnixMicro()) }

// ageOf returns the age of a message that was stored at a time. It is never negative, whatever the clocks say.
func (s *stream) ageOf(stored time.Time) time.Duration { return max(0, s.now.Sub(stored)) }

func (s *stream) take(name string, value gjson.Result) {
	switch name {
	case "config":
		s.settings = value
		eachField(value, s.streamConfig.take)
	case "state":
		eachField(value, s.streamState.take)
	case "created":
		s.created = timeOf(value)
	case "ts":
		s.now = timeOf(value)
	case "cluster":
		s.leaderless, s.clustered = isLeaderless(value), value.Get("name").Str != ""
	case "mirror":
		s.takeUpstream(value)
	case "sources":
		eachField(value, func(_ string, source gjson.Result) { s.takeUpstream(source) })
	}
}

func isLeaderless(cluster gjson.Result) bool {
	return cluster.Get("leader").Str == "" && cluster.Get("replicas").Exists()
}

func (c *streamConfig) take(name string, value gjson.Result) {
	switch name {
	case "name":
		c.name = value.Str
	case "subjects":
		c.subjects = stringsOf(value)
	case "retention":
		c.retention = retention(value.Str)
	case "mirror":
		c.mirrors = value.IsObject()
	case "discard":
		c.discardsNew = value.Str == "new"
	case "allow_direct":
		c.allowsDirect = value.Bool()
	case "allow_msg_ttl":
		c.allowsTTL = value.Bool()
	case "subject_delete_marker_ttl":
		c.writesMarkers = value.Int() > 0
	case "max_msgs":
		c.maxMessages = value.Int()
	case "max_bytes":
		c.maxBytes = value.Int()
	case "max_msgs_per_subject":
		c.maxPerSubject = value.Int()
	case "max_age":
		c.maxAge = durationOf(value)
	}
}

func (s *streamState) take(name string, value gjson.Result) {
	switch name {
	case "messages":
		s.messages = value.Uint()
	case "bytes":
		s.bytes = value.Uint()
	case "first_seq":
		s.first = value.Uint()
	case "last_seq":
		s.last = value.Uint()
	case "first_ts":
		s.firstTime = timeOf(value)
	case "last_ts":
		s.lastTime = timeOf(value)
	case "consumer_count":
		s.consumers = value.Int()
	case "num_deleted":
		s.holes = value.Uint()
	case "deleted":
		eachField(value, func(_ string, sequence gjson.Result) { s.deleted = append(s.deleted, sequence.Uint()) })
	}
}

// fillRatio is how near the stream is to its tightest size limit, or nil when it has none.
func (s *stream) fillRatio() *float64 {
	if !s.sizeLimited() {
		return nil
	}
	var ratio float64
	if s.maxMessages > 0 {
		ratio = float64(s.messages) / float64(s.maxMessages)
	}
	if s.maxBytes > 0 {
		ratio = max(ratio, float64(s.bytes)/float64(s.maxBytes))
	}
	return &ratio
}

func (c *streamConfig) sizeLimited() bool { return c.maxMessages > 0 || c.maxBytes > 0 }

func (s *session) askStream(name string) *call {
	return s.send(request{endpoint: streamInfo, stream: name})
}

// askStreamWithHoles also lists the deleted sequences, which costs some bytes for each.
func (s *session) askStreamWithHoles(name string) *call {
	return s.send(request{endpoint: streamInfo, stream: name, body: []byte(`{"deleted_details":true}`)})
}

// stream waits for the answer to askStream.
func (c *call) stream(ctx context.Context) (*stream, error) {
	msg, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	return decodeStream(msg.Data)
}

func decodeStream(answer []byte) (*stream, error) {
	s := &stream{now: time.Now()}
	switch err := decodeAnswer(answer, s.take); {
	case err != nil:
		return nil, err
	case s.name == "":
		return nil, errMalformed
	case s.leaderless:
		return nil, errLeaderless
	}
	return s, nil
}

// within reports whether a filter matches all that the stream can hold.
func (s *stream) within(filter string) bool {
	if subject.Covers(filter, ">") {
		return true
	}
	return len(s.subjects) > 0 && !s.settings.Get("sources").Exists() && !s.settings.Get("subject_transform").Exists() &&
		!slices.ContainsFunc(s.subjects, func(captured string) bool { return !subject.Covers(filter, captured) })
}
