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

func deliveryState(incident snapshot.Incident, dryRun bool) state {
	switch incident.Delivery {
	case "delivered":
		if dryRun {
			return state{toneHeld, "Only logged"}
		}
		return state{toneOK, "Delivered"}
	case "retrying":
		return state{toneError, "Retrying"}
	case "parked":
		return state{toneCritical, "Refused"}
	case "resolving":
		return state{tonePending, "Resolving"}
	}
	return state{tonePending, "Queued"}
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
