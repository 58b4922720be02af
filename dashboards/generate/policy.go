package main

func policy() board {
	const (
		s        = families
		perCheck = perResource + ", check"
		day      = 24 * 60 * 60
	)
	checks := func(result string) string { return s.where(`result="`+result+`"`).level("policy_checks", perFamily) }
	gaps := s.where(`check="coverage"`).level("policy_violation", "family, resource")
	expiry, fill := seconds.under(day, bad), ratio.from(0.8, bad)
	return board{
		uid: "dlqwatch-policy", title: "dlqwatch / Policy", about: "Where the real settings fall short of the policy, and which letters could be lost.",
		family: anyOf(familyVariable()),
		rows: []row{
			{panels: []panel{
				dataAgeHeadline(4),
				headline(frame{"Failed checks", "Audit checks that fail and are not waived.", 4}, count.from(1, warning), sum(checks("fail"))),
				headline(frame{"Coverage gaps", "Things that an audited family must show and that have nothing to read.", 4},
					count.from(1, warning), either(sum(gaps), "0 * "+sum(checks("fail")))),
				headline(frame{"Next expiry", "Time until retention removes a pending letter. No data also when no letter can expire.", 4},
					expiry, minBy("", s.series("dlq_expires_in_seconds"))),
				headline(frame{"Fullest DLQ", "The greatest share of a size limit in use. No data also when no DLQ has a limit.", 4}, fill, s.level("dlq_fill_ratio", "")),
				headline(frame{"Letters lost", "Letters that left through retention or a limit while pending, in the time range.", 4},
					count.from(1, bad), whole(sum(s.increase("dlq_expired_total", perDLQ)))),
			}},
			{"Audit", []panel{
				list(frame{"Checks by family", "A check is unknown when dlqwatch has no right to look.", 12}, perFamily, highestFirst,
					column{"Fail", count.from(1, warning), checks("fail")},
					column{"Unknown", count.from(1, unknown), checks("unknown")},
					column{"Waived", count, checks("waived")},
					column{"Pass", count, checks("pass")}),
				chart(frame{"Violations by check", "Resources that fail each check.", 12}, count, line{"{{check}}", sumBy("check", s.level("policy_violation", perCheck))}),
				list(frame{"Violations", "dlqwatch audit gives the value found, the value wanted and the mend for each.", 14},
					perCheck, highestFirst, column{expr: s.where(`check!="coverage"`).level("policy_violation", perCheck)}),
				list(frame{"Coverage", "What a family must show and cannot. Bind a signal, or add a DLQ or an envelope.", 10},
					"family, resource", highestFirst, column{expr: gaps}),
			}},
			{"Expiry and fill", []panel{
				list(frame{"DLQs", "Fullest first. A store with no retention or no size limit has no data in that column.", 24}, perDLQ, highestFirst,
					column{"Full", fill, s.level("dlq_fill_ratio", perDLQ)},
					column{"Expires in", expiry, minBy(perDLQ, s.series("dlq_expires_in_seconds"))},
					column{"Pending", count, s.level("dlq_messages", perDLQ)},
					column{"Lost", count.from(1, bad), whole(s.increase("dlq_expired_total", perDLQ))}),
				chart(frame{"Time to expiry", "Until retention removes the oldest pending letter, for the 20 nearest.", 12}, seconds,
					line{"{{family}} {{dlq}}", "bottomk(20, " + minBy(perDLQ, s.series("dlq_expires_in_seconds")) + ")"}),
				chart(frame{"Fill", "Share of its size limit that each store uses.", 12}, ratio, line{"{{source}}/{{dlq}}", top(s.level("dlq_fill_ratio", "source, dlq"))}),
			}},
		},
	}
}
