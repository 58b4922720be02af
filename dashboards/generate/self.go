package main

// self shows each process apart, since a fault of one replica is what it is for.
func self() board {
	const (
		s           = jobs
		perSource   = "source, instance"
		perReceiver = "receiver, instance"
		source      = "{{source}} at {{instance}}"
		receiver    = "{{receiver}} at {{instance}}"
		selector    = "{" + string(s) + "}"
		up          = "up" + selector
	)
	return board{
		uid: "dlqwatch-self", title: "dlqwatch / dlqwatch itself", about: "Whether dlqwatch can read, store and page.",
		rows: []row{
			{panels: []panel{
				dataAgeHeadline(4),
				headline(frame{"Processes down", "Targets that Prometheus cannot scrape.", 4}, count.from(1, bad), sum("1 - "+up)),
				headline(frame{"Sources down", "Sources that no process can read.", 4}, count.from(1, bad), sum("1 - "+s.level("source_up", "source"))),
				headline(frame{"Waiting to be sent", "Triggers and resolves in each receiver's longest queue.", 4},
					count.from(1, warning), sum(s.level("notifications_pending", "receiver"))),
				headline(frame{"State file", "Whether every process can write its state.", 4}, okStates, minBy("", s.series("state_writable"))),
				headline(frame{"Last reload", "Whether every process accepted its configuration.", 4}, okStates, minBy("", s.series("config_last_reload_successful"))),
			}},
			{"Sources", []panel{
				timeline(frame{"Sources", "Whether the last poll succeeded. A gap means that the process did not report.", 12}, upStates, line{source, s.level("source_up", perSource)}),
				chart(frame{"Time since the last read", "Gauges are withdrawn after three poll intervals without a read.", 12}, seconds,
					line{source, "clamp_min(time() - " + s.level("source_last_success_timestamp_seconds", perSource) + ", 0)"}),
				chart(frame{"Poll duration", "Should stay well under the poll interval.", 8}, seconds, line{source, s.level("source_poll_duration_seconds", perSource)}),
				chart(frame{"Polls", "Reads of each source.", 8}, perSecond, line{source, s.rate("source_polls_total", perSource)}),
				chart(frame{"Failed polls", "The status page has the last error.", 8}, perSecond, line{source, s.rate("source_poll_failures_total", perSource)}),
				chart(frame{"Skipped messages", "Live messages that were not read, for want of budget or because the stream did not keep them. Traffic counts are then a sample.", 12},
					perSecond, line{"{{family}} {{stream}}", top(s.rate("skipped_messages_total", perStream))}),
				problems(s, 12),
			}},
			{"Outbox", []panel{
				chart(frame{"Waiting", "Triggers and resolves that are still to be delivered.", 8}, count, line{receiver, s.level("notifications_pending", perReceiver)}),
				chart(frame{"Delivered", "Events that each receiver accepted.", 8}, perSecond, line{receiver, s.rate("notifications_total", perReceiver)}),
				chart(frame{"Failed attempts", "Each is retried, unless the receiver refused the event.", 8}, perSecond, line{receiver, s.rate("notification_failures_total", perReceiver)}),
			}},
			{"Journal", []panel{
				timeline(frame{"Journal", "Whether each process can read and write the journal. While it is down, paging goes on, and nothing can be settled or silenced. " +
					"There is no data without a journal.", 24}, upStates, line{"{{instance}}", s.level("journal_up", "instance")}),
			}},
			{"Processes", []panel{
				chart(frame{"CPU", "As a share of one core.", 8}, ratio, line{"{{instance}}", maxBy("instance", "rate(process_cpu_seconds_total"+selector+"[$__rate_interval])")}),
				chart(frame{"Memory", "Resident memory.", 8}, bytes, line{"{{instance}}", maxBy("instance", "process_resident_memory_bytes"+selector)}),
				list(frame{"Builds", "The version of each process.", 8}, "instance, version, revision", highestFirst,
					column{expr: s.level("build_info", "instance, version, revision")}),
			}},
		},
	}
}
