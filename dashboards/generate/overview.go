package main

import (
	"fmt"

	"dlqwatch/rules"
)

func overview() board {
	const s = families
	return board{
		uid: "dlqwatch-overview", title: "dlqwatch / Overview", about: "Every family by criticality, with its five measurements and firing rules.",
		family: anyOf(familyVariable()),
		rows: []row{
			{panels: []panel{
				dataAgeHeadline(4),
				headline(frame{"Families not fully read", "Families of which no replica can read every part.", 4},
					count.from(1, unknown), sum("1 - "+s.level("family_complete", perFamily))),
				headline(frame{"Rules firing", "Rules that fire now, those held back included.", 4},
					count.from(1, bad), sum(s.level("rule_firing", perRule))),
				headline(frame{"Dead letters", "Pending letters in the DLQs that can be read.", 4},
					count.from(1, warning), sum(s.level("dlq_messages", perDLQ))),
				headline(frame{"Oldest letter", "Age of the oldest pending letter that can be read.", 4},
					seconds, s.level("dlq_oldest_age_seconds", "")),
				headline(frame{"Worst lag", "Age of the oldest unfinished message in any family whose lag is known.", 4},
					seconds, s.level("family_lag_seconds", "")),
				list(frame{"Families", "Most critical first. Replays and mismatches are those of the time range. A total has no data when any part of it is unknown, or the family has nothing of its kind.", 24},
					"family, owner", lowestFirst,
					criticality(s),
					column{"Read", readStates, s.level("family_complete", perFamily)},
					column{"Firing", count.from(1, bad), sumBy(perFamily, s.level("rule_firing", perRule))},
					column{"Lag", seconds, s.level("family_lag_seconds", perFamily)},
					column{"Lag in messages", count, s.level("family_lag_messages", perFamily)},
					column{"Dead letters", count.from(1, warning), s.level("family_dlq_messages", perFamily)},
					column{"Oldest letter", seconds, s.level("family_dlq_oldest_age_seconds", perFamily)},
					column{"Replayed", count, whole(sumBy(perFamily, s.increase("replayed_messages_total", perReplay)))},
					column{"Version mismatch", count.from(1, warning), whole(sumBy(perFamily, s.increase("version_mismatch_total", perConsumer)))},
				),
				list(frame{"Rules that need attention", "Rules that fire, are held back by a silence or another rule, or cannot be evaluated.", 12},
					perRule, highestFirst, column{"State", ruleStates, s.ruleState(perRule) + " > 0"}),
				problems(s, 12),
				list(frame{"Unwatched DLQs", "Stores that are named like a DLQ and that no family claims, as of the last audit. Nobody is paged for their letters.", 24},
					"store, source", highestFirst, column{expr: jobs.level("unwatched_dlq", "store, source")}),
			}},
			{"Trends", []panel{
				chart(frame{"Lag", "Age of the oldest unfinished message of each family.", 8}, seconds, line{"{{family}}", top(s.level("family_lag_seconds", perFamily))}),
				chart(frame{"Pending letters", "Letters that nobody has dealt with.", 8}, count, line{"{{family}}", top(s.level("family_dlq_messages", perFamily))}),
				chart(frame{"Age of the oldest letter", "How long the oldest pending letter has waited.", 8}, seconds,
					line{"{{family}}", top(s.level("family_dlq_oldest_age_seconds", perFamily))}),
				chart(frame{"Replays", "Marked replays, rewinds, and letters that were dealt with.", 12}, perSecond,
					line{"{{family}}", top(sumBy(perFamily, s.rate("replayed_messages_total", perReplay)))}),
				chart(frame{"Version mismatches", "Messages in a version that a consumer does not support, once for each such consumer.", 12}, perSecond,
					line{"{{family}}", top(sumBy(perFamily, s.rate("version_mismatch_total", perConsumer)))}),
			}},
			{"Endings", []panel{
				chart(frame{"Endings", "Letters that have ended, by the state that they ended in.", 12}, perSecond,
					line{"{{state}}", sumBy("state", s.rate("dlq_ended_total", "family, state"))}),
				list(frame{"Time to end", "From failure to ending, for the families in which letters ended in the time range.", 12}, perFamily, highestFirst,
					column{"90th percentile", seconds, timeToEnd(s, "0.9")}, column{"Median", seconds, timeToEnd(s, "0.5")}),
			}},
		},
	}
}

func timeToEnd(s scope, quantile string) string {
	return "histogram_quantile(" + quantile + ", " + s.increase("dlq_time_to_end_seconds_bucket", "family, le") + ") >= 0"
}

// criticality is a rank shown as a word, so that it sorts by risk and not by spelling.
func criticality(s scope) column {
	var names []word
	var ranks []string
	for rank, name := range rules.Criticalities() {
		names = append(names, word{string(name), plain})
		ranks = append(ranks, fmt.Sprintf("%d * %s", rank, s.where(fmt.Sprintf("criticality=%q", name)).series("family_info")))
	}
	return column{"Criticality", words(names...), minBy("family, owner", either(ranks...))}
}
