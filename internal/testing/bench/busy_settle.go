package main

import (
	"fmt"
	"os/exec"

	statefile "dlqwatch/internal/store"
)

// settling gives the whole backlog a state with `settle`. The work lasts from the start of the command
// until it has returned, and both the family's depth and the history show the decision.
func (b *busyStore) settling(name, state string) bulkWork {
	const underWay = 0.5
	var failure error
	returned := make(chan struct{})
	begin := func() error {
		command := exec.CommandContext(b.ctx, b.Binary, "settle", backlogFamily, "--all", "--as="+state, "--why=Benchmark", "--by=bench")
		command.Dir = b.ours.Dir
		go func() {
			defer close(returned)
			if out, err := command.CombinedOutput(); err != nil {
				failure = fmt.Errorf("settle: %w\n%s", err, out)
			}
		}()
		return nil
	}
	return bulkWork{name, begin, func() (float64, error) {
		select {
		case <-returned:
		default:
			return underWay, nil
		}
		if failure != nil {
			return 0, failure
		}
		shown, err := b.shows(state == "pending")
		if !shown {
			return underWay, err
		}
		return 1, nil
	}}
}

// shows reports whether the depth and the records have the whole backlog as pending, or else none of it.
func (b *busyStore) shows(pending bool) (bool, error) {
	got, err := b.ours.scrape(b.ctx)
	if err != nil {
		return false, err
	}
	depth := 0
	if pending {
		depth = b.pending
	}
	found, err := b.recordedAs(b.ours, func(l *statefile.Letter) bool { return (l.Ending == "") == pending })
	return found == len(b.probes) && got.ofBacklog(familyLetters) == float64(depth), err
}
