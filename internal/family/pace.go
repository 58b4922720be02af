package family

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

const (
	// paceWindow is how far back the present pace of a consumer is measured.
	paceWindow = time.Minute
	// A consumer has stopped gaining when its lag has not fallen for missedFalls times its usual pause between falls,
	// and for at least shortestStop, which is two of Kafka's automatic commits. It has in any case after longestPause.
	missedFalls  = 2.5
	shortestStop = 10 * time.Second
	longestPause = 5 * time.Minute
)

// pace follows one consumer's lag, to tell how fast it gains on its stream. Between commits a lag rises even while
// the consumer gains, so only the readings that follow a fall are compared with each other.
type pace struct {
	latest lagAt
	// falls is the recent readings that were lower than the one before. Each is also lower than the fall before it.
	falls []lagAt
}

// lagAt is how far a consumer was from the end of its stream at one time.
type lagAt struct {
	messages int64
	at       time.Time
}

// note takes a complete reading of the consumer.
func (p *pace) note(c *collectors.Consumer, now time.Time) {
	// Messages that expire unread shorten the lag, but are no gain.
	reading := lagAt{messages: c.Lag + c.Expired, at: now}
	fell := reading.messages < p.latest.messages
	p.latest = reading
	if c.Lag == 0 || p.stopped() {
		p.falls = nil
	}
	if c.Lag == 0 || !fell {
		return
	}
	for len(p.falls) > 0 && p.falls[len(p.falls)-1].messages <= reading.messages {
		p.falls = p.falls[:len(p.falls)-1]
	}
	p.falls = append(p.falls, reading)
	for len(p.falls) > 2 && now.Sub(p.falls[0].at) > paceWindow {
		p.falls = p.falls[1:]
	}
}

// stopped reports whether the next fall is long overdue. After a single one, the usual pause is not known yet.
func (p *pace) stopped() bool {
	if len(p.falls) == 0 {
		return false
	}
	waited := p.latest.at.Sub(p.falls[len(p.falls)-1].at)
	if len(p.falls) == 1 || waited > longestPause {
		return waited > longestPause
	}
	var pause time.Duration
	for i := 1; i < len(p.falls); i++ {
		pause = max(pause, p.falls[i].at.Sub(p.falls[i-1].at))
	}
	return waited > max(shortestStop, time.Duration(missedFalls*float64(pause)))
}

// catchUp is the time until a lag reaches 0 at the present pace. It is nil while the consumer does not gain.
func (p *pace) catchUp(lag int64) *snapshot.Seconds {
	if lag == 0 {
		return new(snapshot.Seconds)
	}
	if len(p.falls) < 2 {
		return nil
	}
	first, last := p.falls[0], p.falls[len(p.falls)-1]
	perMessage := last.at.Sub(first.at).Seconds() / float64(first.messages-last.messages)
	return new(snapshot.Seconds(float64(lag) * perMessage))
}
