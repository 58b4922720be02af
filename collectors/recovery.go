package collectors

import (
	"context"
	"iter"
	"time"

	"github.com/zeebo/xxh3"
)

// Recovery is where the lanes report what may show how a pending letter stands: the messages that are published,
// and the keys that `done_when` returns. It is safe for concurrent use.
type Recovery interface {
	// AwaitLetters returns when the letters that a source's messages may be replays of have been read, or after a few seconds.
	AwaitLetters(context.Context, SourceName)
	// Publish takes over a batch. A lane publishes all that it has read before it returns the checkpoint that is past it.
	// Publishing a message again is harmless.
	Publish(Batch)
	// Awaited returns the offsets of the replays and retries in a stream that consumers have yet to be seen to pass.
	Awaited(SourceName, StreamID) []uint64
	// KeyBatches yields the family's pending keys that are next in turn, which may be none or only some.
	// An error is that of the state folder.
	KeyBatches(Family) iter.Seq2[KeyBatch, error]
}

// Fingerprint stands for an event's id or a business key. It is stored, and is 0 for none.
type Fingerprint uint64

// FingerprintOf is cheap enough for every live message.
func FingerprintOf(value []byte) Fingerprint {
	if len(value) == 0 {
		return 0
	}
	return Fingerprint(max(1, xxh3.Hash(value)))
}

// Matching says why the messages of a stream are compared with its family's pending letters. The zero value is that they are not.
type Matching uint8

// The reasons.
const (
	ForCautions Matching = iota + 1
	// ForRecovery also has retry streams read, and the positions of consumers reported.
	ForRecovery
)

// StreamID names one topic or stream of a family, within a source.
type StreamID struct {
	Family Family
	Store  string
}

// Batch is some messages of one stream, in the order in which they were read. It may hold none.
type Batch struct {
	Source SourceName
	StreamID
	Retry    bool
	Messages []Published
	// Missed is a time before which messages may have been published that are in no batch. It is usually zero.
	Missed time.Time
	// Rebuilding means that the stream's history is being read, and that a later batch will tell how far back that has reached.
	Rebuilding bool
	// Recreated means that the offsets of earlier batches are those of another stream.
	Recreated bool
}

// Published is one message of a Batch.
type Published struct {
	Event, Key Fingerprint
	Offset     uint64
	// Stamp is in Unix milliseconds, or 0. On Kafka the producer chooses it, and a replay may keep the original's.
	Stamp int64
	// Details is shared by many messages. It is nil for a message without a marker that every consumer receives.
	Details   *MessageDetails
	Partition int32
	// Repeat means that an earlier message of the stream is known to have had its id.
	Repeat bool
	// History marks a message from before the position at which reading began.
	History bool
}

// MessageDetails is what few messages have.
type MessageDetails struct {
	Marked        bool
	Actor, Reason string
	// Unreached lists the consumers whose filters leave the message out.
	Unreached []string
}

// StreamProgress says how far a stream's messages have been published to the Recovery.
type StreamProgress struct {
	StreamID
	Retry bool
	// AtEnd means that every message which the stream held when the read began has been published, or reported as missed.
	AtEnd bool
}

// ConsumerPosition is where a consumer stands in a stream.
type ConsumerPosition struct {
	StreamID
	Consumer string
	// Held has, by partition, the offsets that the consumer has passed and the stream still holds.
	// Those below the range have been removed, so nothing says whether the consumer got them.
	Held []Range
	// Stored is nil unless messages within Held may have been removed too. It then says, of some awaited offsets, whether the stream has them.
	Stored map[uint64]bool
	// Idle means that nothing waits for the consumer.
	Idle    bool
	Dormant bool
}

// KeyBatch is the parameters of one call of a KeyQuery.
type KeyBatch struct {
	Keys []string
	// Failed has the time of each key's latest failure.
	Failed []time.Time
	// InOrder takes the query's whole answer. It disregards keys that are not in the batch.
	InOrder func(keys []string)
}
