package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"dlqwatch/internal/snapshot"
)

// commandScope is what a link names, for the command that is shown where nobody can log in.
type commandScope struct{ family, source, rule string }

// scopeOf takes only names that exist, so that no link can put its own text into a command that is then pasted.
func scopeOf(snap *snapshot.Snapshot, query url.Values) (scope commandScope) {
	if snap == nil {
		return scope
	}
	family, source, rule := query.Get("family"), query.Get("source"), query.Get("rule")
	if findFamily(snap, family) != nil {
		scope.family = family
	} else if slices.ContainsFunc(snap.Sources, func(s snapshot.Source) bool { return string(s.Name) == source }) {
		scope.source = source
	}
	for _, f := range snap.Families {
		if slices.ContainsFunc(f.Rules, func(r snapshot.Rule) bool { return r.Name == rule }) {
			scope.rule = rule
		}
	}
	return scope
}

func historyCommand(s commandScope) string {
	return strings.TrimSpace("dlqwatch history "+s.family) + " --key=KEY"
}

func reportCommand(commandScope) string { return "dlqwatch report --since=7d" }

func settleCommand(s commandScope) string {
	return "dlqwatch settle " + cmp.Or(s.family, "FAMILY") + " --key=KEY --as=fixed --why=TEXT"
}

func silenceCommand(s commandScope) string {
	scope := cmp.Or(s.family, "FAMILY")
	if s.source != "" {
		scope = "--source=" + s.source
	}
	if s.rule != "" {
		scope += " --rule=" + s.rule
	}
	return "dlqwatch silence " + scope + " --for=1h --why=TEXT"
}
