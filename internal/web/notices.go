package web

import (
	"time"

	"dlqwatch/internal/snapshot"
)

// notice is something about dlqwatch itself that changes how every page is to be read.
type notice struct {
	Tone       tone
	Lead, Text string
	// Alert names the runbook section, if there is one.
	Alert string
}

// stalledAfter is the age at which a snapshot no longer shows the present. DlqwatchStalled has the same.
const stalledAfter = 2 * time.Minute

// notices leaves out, on the page of a family, the receivers and sources that cannot concern it.
func notices(snap *snapshot.Snapshot, family *snapshot.Family, now time.Time) []notice {
	var all []notice
	add := func(holds bool, n notice) {
		if holds {
			all = append(all, n)
		}
	}
	add(now.Sub(snap.Time) > stalledAfter, notice{toneCritical, "Evaluation has stopped.", "All of this is from " + ago(now, snap.Time) + ".", "DlqwatchStalled"})
	for _, r := range snap.Receivers {
		used := family == nil || sendsTo(family, r)
		failing := used && receiverState(r).Tone == toneError
		add(failing && r.Pages, notice{toneError, "Pages to " + r.Name + " are not getting through.", r.LastError, "DlqwatchCannotPage"})
		add(failing && !r.Pages, notice{toneWarning, "Posts to " + r.Name + " are not getting through.", r.LastError, "DlqwatchCannotPost"})
	}
	for _, s := range snap.Sources {
		add((family == nil || !family.Complete) && sourceState(s).Tone == toneError, notice{toneUnknown, "Source " + string(s.Name) + " cannot be read.", s.Error, "DlqwatchSourceDown"})
	}
	if j := snap.Journal; j != nil {
		add(!j.Up && j.Error != "", notice{toneError, "The journal cannot be reached.", "Paging goes on, but nothing can be settled or silenced: " + j.Error, "DlqwatchJournalDown"})
		add(j.DecisionsUnknown, notice{Tone: toneUnknown, Lead: "The journal has not been read yet.", Text: "Letters that were settled may be counted as pending, and silences may be missing."})
	}
	add(!snap.StateWritable, notice{toneError, "The state file cannot be written.", "Pages still go out, but a restart would forget what happened.", "DlqwatchCannotStore"})
	add(!snap.ReloadSuccessful, notice{toneWarning, "The last reload failed.", "The old configuration keeps running.", "DlqwatchReloadFailed"})
	add(!snap.Ready, notice{Tone: tonePending, Lead: "Starting.", Text: "Not every source has been tried yet."})
	add(snap.DryRun, notice{Tone: toneHeld, Lead: "Dry run.", Text: "Pages are logged and not sent."})
	return all
}

// refusal is the notice at the top of a form that was refused. A nil error gives none.
func refusal(err error) []notice {
	if err == nil {
		return nil
	}
	return []notice{{Tone: toneError, Lead: "That did not work.", Text: sentence(err.Error())}}
}
