package main

import (
	"errors"
	"fmt"
	"time"
)

// rememberIDs compares the peak after all ids with that after a tenth.
func rememberIDs(s *scene) error {
	return s.eachReader(func(r reader, _ string) error { return r.rememberIDs() }, onKafka)
}

func (r reader) rememberIDs() error {
	steps := max(10, r.size.ids/200_000)
	var peaks sample
	for range steps {
		if err := r.send(r.ctx, r.size.ids/steps); err != nil {
			return err
		}
		if err := r.await(r.ours, 50*time.Millisecond, messagesRead, r.sent); err != nil {
			return err
		}
		used, err := r.ours.usage()
		if err := errors.Join(err, r.clear(r.ctx)); err != nil {
			return err
		}
		peaks = append(peaks, used.peak)
	}
	r.table.add(row{
		what: fmt.Sprintf("Traffic: peak MiB after %d distinct ids", r.sent), ours: peaks[steps-1:],
		other: "a tenth", theirs: sample{peaks[steps/10-1]}, target: timesAtMost(flat, 0),
	})
	return nil
}

// flat is the growth that is put down to the garbage collector's timing.
const flat = 1.15
