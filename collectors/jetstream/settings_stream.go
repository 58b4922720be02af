package jetstream

import (
	"fmt"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
)

func (s *placedStream) describe() collectors.StoreSettings {
	return collectors.StoreSettings{
		Name: s.name, Kind: kindOf(s.name), Captures: s.captures,
		Owner:     &collectors.Setting[string]{Value: s.settings.Get("metadata.owner").Str, Mend: "put `owner` in the stream's metadata"},
		Removable: &collectors.Setting[bool]{Value: len(s.erasures()) > 0},
		DropsConsumed: &collectors.Setting[bool]{
			Value: !s.keepsAcked(), Mend: "recreate it with `retention` limits, or end its letters with `done_when` or `dlqwatch settle`",
		},
		Retention: &collectors.Setting[collectors.Retention]{Value: collectors.Retention{
			Age:    s.maxAge,
			Change: func(age time.Duration) string { return fmt.Sprintf("set `max_age` to %.0fh", age.Hours()) },
		}},
		Losses:   &collectors.Setting[[]collectors.Flaw]{Value: s.losses()},
		Erasures: &collectors.Setting[[]collectors.Flaw]{Value: s.erasures()},
		Limits:   &collectors.Setting[[]collectors.Limit]{Value: s.limits(), Mend: "set `max_bytes`, so that it cannot fill the server's storage"},
		Replication: &collectors.Setting[collectors.Replication]{
			Value: s.replication(), Mend: "set `num_replicas` to 3 or 5, on a cluster of at least as many servers",
		},
	}
}

type flaws []collectors.Flaw

func (f *flaws) addIf(holds bool, found, fix string) {
	if holds {
		*f = append(*f, collectors.Flaw{Found: found, Mend: fix})
	}
}

func (s *stream) is(flag string) bool { return s.settings.Get(flag).Bool() }

func (s *stream) losses() (found flaws) {
	found.addIf(s.settings.Get("storage").Str == "memory", "`storage` is memory", "recreate it with `storage` file")
	found.addIf(s.settings.Get("retention").Str == "interest",
		"`retention` is interest, so a letter that no consumer wants is dropped", "give it `retention` limits")
	found.addIf(s.sizeLimited() && !s.discardsNew, "`discard` is old at a size limit", "set `discard` to new")
	found.addIf(s.maxPerSubject > 0 && !s.is("discard_new_per_subject"),
		fmt.Sprintf("only the last %d of each subject are kept", s.maxPerSubject), "set `max_msgs_per_subject` to -1")
	found.addIf(s.is("allow_rollup_hdrs"), "a letter with a Nats-Rollup header erases others", "turn `allow_rollup_hdrs` off")
	found.addIf(s.allowsTTL, "a letter with a Nats-TTL header expires early", "recreate it without `allow_msg_ttl`")
	return found
}

func (s *stream) erasures() (found flaws) {
	found.addIf(!s.is("deny_delete"), "messages may be deleted", "set `deny_delete`")
	found.addIf(!s.is("deny_purge"), "it may be purged", "set `deny_purge`")
	found.addIf(!s.keepsAcked(), "an acknowledgement deletes the message", "recreate it with `retention` limits")
	return found
}

func (s *stream) limits() (all []collectors.Limit) {
	if s.maxBytes > 0 {
		all = append(all, collectors.Limit{Unit: "bytes", Used: int64(s.bytes), Max: s.maxBytes})
	}
	if s.maxMessages > 0 {
		all = append(all, collectors.Limit{Unit: "messages", Used: int64(s.messages), Max: s.maxMessages})
	}
	return all
}

// replication counts the leader, which the list of replicas leaves out. A stopped peer can still be called current.
func (s *placedStream) replication() collectors.Replication {
	copies := max(1, int(s.settings.Get("num_replicas").Int()))
	inSync := 1
	for _, peer := range s.cluster.Get("replicas").Array() {
		if peer.Get("current").Bool() && !peer.Get("offline").Bool() {
			inSync++
		}
	}
	return collectors.Replication{Copies: copies, InSync: inSync, Needed: copies/2 + 1}
}

// captures takes a stream without subjects, which has its messages from other streams, to capture all.
func (s *stream) captures(sentTo string) bool {
	return len(s.subjects) == 0 || subject.AnyCovers(s.subjects, sentTo)
}
