package main

import (
	"context"
	"errors"
	"time"
)

// pageUnderFlood publishes to a live topic as fast as one client can, with the default budget.
func pageUnderFlood(s *scene) error {
	return s.eachStore(func(kind storeKind, st store) error {
		// A client of its own, or each letter would wait for the flood's flush.
		flooder := &kafkaCluster{}
		if err := flooder.connect(st.(*kafkaStore).seed); err != nil {
			return err
		}
		defer flooder.client.Close()
		f, err := newFeed(s.ctx, flooder)
		if err != nil {
			return err
		}
		return s.timePagesOn(st, liveFamily, func(ours *contestant, series func() (sample, error)) error {
			ctx, stop := context.WithCancel(s.ctx)
			flooded := make(chan error)
			begun := time.Now()
			go func() { flooded <- f.flood(ctx, s.size.messages/100) }()
			took, err := series()
			stop()
			if err := errors.Join(err, <-flooded); err != nil {
				return err
			}
			got, err := ours.scrape(s.ctx)
			s.table.add(row{what: "Letter to page under a flood on " + kind.name + ", ms", ours: took, target: kind.pageUnderLoad})
			s.table.note("On %s, %.0f messages of 1 KiB came in a second. dlqwatch read %.0f and skipped %.0f.",
				kind.name, float64(f.sent)/time.Since(begun).Seconds(), got.sum(messagesRead), got.sum("dlqwatch_skipped_messages_total"))
			return err
		})
	}, onKafka, onRealKafka)
}

// flood ends without an error when ctx does.
func (f *feed) flood(ctx context.Context, burst int) (err error) {
	for i := 1; err == nil && ctx.Err() == nil; i++ {
		whole := context.WithoutCancel(ctx)
		if err = f.send(whole, burst); err == nil && i%100 == 0 {
			err = f.clear(whole)
		}
	}
	return err
}
