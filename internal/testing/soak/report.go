package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// report prints the figures of a run, and last its row for the table in docs/reference/promises.md.
func (s *soak) report(v verdict, took time.Duration) {
	line := func(title, format string, values ...any) {
		fmt.Printf("%-21s%s\n", title, fmt.Sprintf(format, values...))
	}
	took = took.Round(time.Second)
	fmt.Println()
	line("Seed", "%d", s.Seed)
	line("Duration", "%s", took)
	line("Faults", "%d", s.counts.total())
	line("  SIGKILLs", "%s", &s.counts.kills)
	line("  Pauses", "%s", &s.counts.pauses)
	line("  Reloads", "%s", &s.counts.reloads)
	line("  Server restarts", "%s", &s.counts.restarts)
	line("  PagerDuty outages", "%s", &s.counts.outages)

	causes := 0
	for _, rule := range judgedRules {
		var bySource tally
		for _, story := range s.stories {
			for range story.causes {
				if story.rule == rule {
					bySource.add(string(story.source))
				}
			}
		}
		causes += bySource.total()
		line(string(rule), "%s", &bySource)
	}
	var events tally
	for _, e := range s.pagerDuty.Requests() {
		events.add(cmp.Or(string(e.Effect), "refused"))
	}
	line("Events", "%s", &events)
	var median, longest time.Duration
	if delays := slices.Sorted(slices.Values(v.delays)); len(delays) > 0 {
		median, longest = delays[len(delays)/2], delays[len(delays)-1]
	}
	line("Time to page", "median %s, longest %s, bound %s", median, longest, pageBound)
	fmt.Println("Only time counts in which a replica was running and could reach both the source and PagerDuty.")

	fmt.Println("\nExcused")
	for _, why := range []excuse{crossedResolve, echoedTrigger, graceForLag} {
		fmt.Printf("%6d  %s\n", v.excused[why], why)
	}
	fmt.Println()
	for _, kind := range failures {
		line(string(kind), "%d", len(v.failed[kind]))
		for _, text := range v.failed[kind] {
			fmt.Println("  " + text)
		}
	}
	fmt.Printf("\nThe row for docs/reference/promises.md:\n| Seed %d, %s | %d | %d | %s | %d | %d | %d | %d |\n", s.Seed, took, s.counts.total(), causes, longest,
		len(v.failed[lostPage]), len(v.failed[latePage]), len(v.failed[falseTrigger])+len(v.failed[falseResolve]), len(v.failed[leftOpen]))
}
