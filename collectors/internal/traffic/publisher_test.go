package traffic_test

import (
	"fmt"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/traffic"
	"dlqwatch/internal/limits"
)

// published is a collectors.Recovery that keeps what it is given.
type published struct {
	collectors.Recovery
	messages  []collectors.Published
	missed    time.Time
	recreated bool
}

func (p *published) Publish(batch collectors.Batch) {
	p.messages, p.recreated = append(p.messages, batch.Messages...), p.recreated || batch.Recreated
	if !batch.Missed.IsZero() {
		p.missed = batch.Missed
	}
}

func publishing(watch collectors.StreamWatch) (*reader, *published) {
	watch.Matching = collectors.ForRecovery
	to := &published{}
	r := &reader{now: start, plan: collectors.Plan{Streams: []collectors.StreamWatch{watch}, Limits: limits.Default(), Recovery: to}}
	r.restart(nil)
	return r, to
}

func TestPublishedMessagesSayWhetherTheyRepeatAnID(t *testing.T) {
	r, to := publishing(newWatch())
	const distinct = 3000
	for i := range distinct {
		r.publish(fmt.Sprintf("id=%d key=k", i))
	}
	r.restart(r.checkpoint())
	r.publish("id=0 key=k", "id=new key=k")
	r.Report(r.now)
	same(t, "messages", len(to.messages), distinct+2)
	for i, m := range to.messages {
		id := map[int]string{distinct: "0", distinct + 1: "new"}[i]
		if id == "" {
			id = fmt.Sprint(i)
		}
		same(t, "a message", m, collectors.Published{
			Event: collectors.FingerprintOf([]byte(id)), Key: collectors.FingerprintOf([]byte("k")), Offset: uint64(i),
			Stamp: start.UnixMilli(), Repeat: i == distinct,
		})
	}
	same(t, "missed", to.missed, time.Time{})

	r.pass(time.Minute)
	r.Skip(r.now, 1)
	r.Report(r.now)
	same(t, "missed after a skip", to.missed, r.now)
	r.Reset()
	r.Report(r.now)
	same(t, "recreated", to.recreated, true)
}

func TestPublishedDetailsHoldNeitherKeyNorID(t *testing.T) {
	r, to := publishing(newWatch())
	r.SetConsumers([]traffic.Consumer{{Name: "all"}, {Name: "paid", Filters: []string{"booking.paid"}}})
	r.publish("id=e-1 key=BK-1 replay=1 by=ana why=BK-1,e-1,BK-10 subject=booking.made", "id=e-2 subject=booking.paid")
	r.Report(r.now)
	same(t, "the replay", *to.messages[0].Details, collectors.MessageDetails{Marked: true, Actor: "ana", Reason: "<key>,<id>,BK-10", Unreached: []string{"paid"}})
	same(t, "the other", *to.messages[1].Details, collectors.MessageDetails{})
}

func TestARetryStreamIsPublishedAndNotCounted(t *testing.T) {
	watch := newWatch()
	watch.Retry = true
	r, to := publishing(watch)
	r.publish("id=a key=k")
	counted, _ := r.Report(r.now)
	same(t, "counted", len(counted), 0)
	same(t, "published", to.messages, []collectors.Published{{Event: collectors.FingerprintOf([]byte("a")), Stamp: start.UnixMilli()}})
	same(t, "what came before the first start is missed", to.missed, start)
	same(t, "progress", r.Progress(true), []collectors.StreamProgress{{StreamID: collectors.StreamID{Family: "booking", Store: "events"}, Retry: true, AtEnd: true}})
}
