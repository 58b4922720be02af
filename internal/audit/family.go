package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

var wantOwner = want("owner", "an owner")

const noOwner = "no owner"

func familyOwner(family *config.Family) verdict {
	if family.Owner == "" {
		return wantOwner.fail(noOwner, "give the family an `owner`: the team that answers for its dead letters")
	}
	return wantOwner.pass(family.Owner)
}

func receiver(cfg *config.Config, family *config.Family) verdict {
	if family.Criticality != rules.Maximal {
		return inapplicable
	}
	v := want("receiver", "a maximal family pages someone")
	var paged, posted []string
	for _, rule := range family.Rules {
		if rule.IsEnabled() && family.Reads(rule.Signal) {
			pages, posts := cfg.Audience(rule)
			paged, posted = append(paged, pages...), append(posted, posts...)
		}
	}
	slices.Sort(paged)
	slices.Sort(posted)
	switch {
	case len(paged) > 0:
		return v.pass("pages " + listed(slices.Compact(paged)))
	case len(posted) > 0:
		return v.fail("only posts to "+listed(slices.Compact(posted)),
			"add a receiver that pages, or waive this check if a webhook or Alertmanager wakes someone")
	case len(family.Receivers) == 0:
		return v.fail("no receiver", "give the family a `receiver`")
	}
	return v.fail("no active rule reaches the `min_severity` of "+listed(family.Receivers),
		"enable the family's rules and give them something to read, or lower `min_severity`")
}

func familyDLQ(family *config.Family) verdict {
	return want("dlq-present", "at least 1 DLQ").passIf(len(family.DLQs) > 0, counted(len(family.DLQs), "DLQ", "DLQs"),
		"have its consumers move what they give up on to a DLQ, and list that under `dlqs`")
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// coverage checks what the preset says the family must show, and lists the other rules that have nothing to read as gaps.
func (h *hearing) coverage(family *config.Family) {
	for _, shown := range family.Preset.Shows {
		slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(shown.What), "-"), "-")
		h.add(family, "", collectors.Resource("show/"+slug), shows(family, shown))
	}
	for _, signal := range family.Preset.Signals {
		v, lacks := want("coverage", "a query or a match"), family.Lacks(signal.Name)
		if lacks == "" {
			v = v.pass("bound")
		} else {
			v = v.fail("nothing to read", "add "+lacks)
		}
		h.add(family, "", collectors.SignalResource(collectors.SignalName(signal.Name)), v)
	}
	for name, rule := range family.Rules {
		h.add(family, "", collectors.Resource("rule/"+name), gap(family, rule))
	}
}

func shows(family *config.Family, shown rules.Requirement) verdict {
	v := want("coverage", shown.What)
	var lacking []string
	for _, need := range shown.Needs {
		if !family.Has(need) {
			lacking = append(lacking, fmt.Sprintf("`%s`", need))
		}
	}
	if len(lacking) > 0 {
		return v.fail("nothing to read", "add "+listed(lacking))
	}
	return v.pass("configured")
}

func gap(family *config.Family, rule rules.Rule) verdict {
	lacks := family.Lacks(rule.Signal)
	mustShow := slices.ContainsFunc(family.Preset.Signals, func(s rules.BusinessSignal) bool { return s.Name == rule.Signal })
	// Only a table can exhaust its rows, and `retry-bounded` reports one that does not say when.
	if lacks == "" || !rule.IsEnabled() || mustShow || rule.Signal == rules.DLQRetryExhausted {
		return inapplicable
	}
	return verdict{
		check: "coverage", result: snapshot.Gap,
		found: "the rule is inactive", wanted: "something to read for " + string(rule.Signal), mend: "add " + lacks,
	}
}

func advisoryCapture(capture *collectors.Setting[[]string]) verdict {
	v := want("advisory-capture", "no stream captures $JS.EVENT.ADVISORY.API")
	switch {
	case capture == nil:
		return inapplicable
	case len(capture.Value) > 0:
		return v.fail("captured by "+listed(capture.Value), capture.Mend)
	case capture.Unread != nil:
		return v.unknown(capture.Unread)
	}
	return v.pass("not captured")
}
