package web

import (
	"cmp"
	"slices"

	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// tone is how something looks: each has its own colour and its own icon.
type tone string

const (
	toneCritical tone = "critical"
	toneError    tone = "error"
	toneUnknown  tone = "unknown"
	toneWarning  tone = "warning"
	toneInfo     tone = "info"
	toneHeld     tone = "held"
	tonePending  tone = "pending"
	toneOK       tone = "ok"
	toneIdle     tone = "idle"
)

var worstFirst = []tone{toneCritical, toneError, toneUnknown, toneWarning, toneInfo, toneHeld, tonePending, toneOK, toneIdle}

// state is a tone with a word, so that no state is told by colour alone.
type state struct {
	Tone  tone
	Label string
}

func (s state) compare(other state) int {
	return cmp.Compare(slices.Index(worstFirst, s.Tone), slices.Index(worstFirst, other.Tone))
}

var (
	stateOK      = state{toneOK, "OK"}
	stateUnknown = state{toneUnknown, "Unknown"}

	firingStates = map[rules.Severity]state{
		rules.Critical: {toneCritical, "Critical"},
		rules.Error:    {toneError, "Error"},
		rules.Warning:  {toneWarning, "Warning"},
		rules.Info:     {toneInfo, "Info"},
	}
)

func ruleState(rule snapshot.Rule) state {
	switch {
	case rule.Inactive:
		return state{toneIdle, "Nothing to read"}
	case rule.Firing && rule.Suppressed:
		return state{toneHeld, "Held back"}
	case rule.Firing:
		return firingStates[rules.Severity(rule.Severity)]
	case rule.Unknown:
		return stateUnknown
	case rule.Pending:
		return state{tonePending, "Pending"}
	}
	return stateOK
}

// familyState is the worst of its rules. A family that is partly unread or has a problem is never OK.
func familyState(family *snapshot.Family) state {
	states := []state{stateOK}
	for _, rule := range family.Rules {
		states = append(states, ruleState(rule))
	}
	if !family.Complete {
		states = append(states, stateUnknown)
	}
	if len(family.Problems) > 0 {
		states = append(states, state{toneInfo, "Flagged"})
	}
	return slices.MinFunc(states, state.compare)
}

// deliveryStates says whether the page has arrived, and how the event after it stands if there is one.
func deliveryStates(incident snapshot.Incident, dryRun bool) []state {
	arrived := state{toneOK, "Delivered"}
	if dryRun {
		arrived = state{toneHeld, "Only logged"}
	}
	refused, failing := incident.Delivery == "parked", incident.LastError != ""
	switch {
	case incident.Delivery == "delivered":
		return []state{arrived}
	case incident.Next == "resolve" && refused:
		return []state{arrived, {toneError, "Resolve refused"}}
	case incident.Next == "resolve" && failing:
		return []state{arrived, {toneError, "Retrying the resolve"}}
	case incident.Next == "resolve":
		return []state{arrived, {tonePending, "Resolving"}}
	case incident.Delivered && refused:
		return []state{arrived, {toneError, "Update refused"}}
	case incident.Delivered && failing:
		return []state{arrived, {toneError, "Retrying an update"}}
	case incident.Delivered:
		return []state{arrived, {tonePending, "Update queued"}}
	case refused:
		return []state{{toneCritical, "Refused"}}
	case failing:
		return []state{{toneError, "Retrying"}}
	}
	return []state{{tonePending, "Queued"}}
}

func findingState(finding snapshot.Finding) state {
	switch finding.Result {
	case snapshot.Pass:
		return state{toneOK, "Pass"}
	case snapshot.Fail:
		return state{toneError, "Fail"}
	case snapshot.Waived:
		return state{toneHeld, "Waived"}
	}
	return stateUnknown
}

func sourceState(source snapshot.Source) state {
	switch {
	case source.Up:
		return state{toneOK, "Up"}
	case source.Polls == 0:
		return state{tonePending, "Connecting"}
	}
	return state{toneError, "Down"}
}

func receiverState(receiver snapshot.Receiver) state {
	switch {
	case receiver.Pending > 0 && receiver.LastError != "":
		return state{toneError, "Failing"}
	case receiver.Pending > 0:
		return state{tonePending, "Sending"}
	case receiver.Sent == 0:
		return state{toneIdle, "Nothing sent"}
	}
	return stateOK
}

func journalState(journal *snapshot.Journal) state {
	switch {
	case journal.Up:
		return state{toneOK, "Up"}
	case journal.Error == "":
		return state{tonePending, "Connecting"}
	}
	return state{toneError, "Down"}
}
