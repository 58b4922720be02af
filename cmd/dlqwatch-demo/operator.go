package main

import (
	"context"
	"fmt"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/testing/servers"
)

// closeBookings ends the two failed bookings and leaves their letters in the DLQ: one by its replay, and one by a decision.
// Without an exporter of its own the demo cannot settle, so it redrives both.
func (s story) closeBookings(ctx context.Context) error {
	mended := replay{"booking-team", "projector mended"}
	if s.exporter == nil {
		s.narrate("The booking team has mended the projector, checked that both bookings still stand, and redrives them.")
		return s.mend(bookings, 2, mended)(ctx)
	}
	poison, refunded := s.failed[bookings][0].String(), s.failed[bookings][1].String()
	if _, err := s.awaitLetter(ctx, refunded, func(*history.Letter) bool { return true }); err != nil {
		return err
	}

	s.narrate(fmt.Sprintf("The booking team mends the projector, and a script replays %s. Its letter stays in the DLQ, as it would on Kafka.", poison))
	if err := s.replayLetter(ctx, bookings, poison, mended); err != nil {
		return err
	}
	if err := s.showEnding(ctx, poison); err != nil {
		return err
	}
	if err := s.rest(1)(ctx); err != nil {
		return err
	}

	request := api.SettleRequest{Family: collectors.Family(bookings.family), As: collectors.Compensated, Keys: []string{refunded}, By: "ana", Why: "guest refunded"}
	s.narrate(fmt.Sprintf("The incident stays open for %s. Its guest has been refunded, so Ana writes it off:", refunded))
	s.print(fmt.Sprintf("%s$ dlqwatch settle %s --key=%s --as=%s --why='%s'\n", margin, request.Family, refunded, request.As, request.Why))
	if _, err := s.exporter.Settle(ctx, request); err != nil {
		return fmt.Errorf("settle %s: %w", refunded, err)
	}
	return s.showEnding(ctx, refunded)
}

// showEnding waits for a key's letter to end, and prints what the history says. A visitor may have settled it first.
func (s story) showEnding(ctx context.Context, key string) error {
	letter, err := s.awaitLetter(ctx, key, func(l *history.Letter) bool { return l.State != collectors.Pending })
	if err != nil {
		return err
	}
	reason := letter.DescribeEvidence()
	if reason == "" {
		reason = fmt.Sprintf("by %s (%s)", letter.By, letter.Why)
	}
	s.narrate(fmt.Sprintf("■ HISTORY: %s is %s, %s", key, letter.State, reason))
	return nil
}

// awaitLetter waits until the history has a letter with the key, and that letter meets a condition.
func (s story) awaitLetter(ctx context.Context, key string, wanted func(*history.Letter) bool) (letter *history.Letter, err error) {
	err = servers.Wait(ctx, func(ctx context.Context) error {
		page, err := s.exporter.Letters(ctx, history.Query{Filter: inspect.Filter{Keys: []string{key}}}, 1)
		if err != nil {
			return err
		}
		if len(page.Letters) == 0 || !wanted(page.Letters[0]) {
			return fmt.Errorf("the history of %s is not yet as the story says", key)
		}
		letter = page.Letters[0]
		return nil
	})
	return letter, err
}
