package web

import (
	"net/url"

	"dlqwatch/collectors"
)

// RunbookURL links to a rule's section of the embedded runbooks. A nil external URL gives "".
func RunbookURL(external *url.URL, rule string) string {
	if external == nil {
		return ""
	}
	link := external.JoinPath("runbooks")
	link.Fragment = runbookAnchor(rule)
	return link.String()
}

// FamilyURL links to a family's view of the status page. A nil external URL gives "".
func FamilyURL(external *url.URL, family collectors.Family) string {
	if external == nil {
		return ""
	}
	link := external.JoinPath("/")
	link.RawQuery = url.Values{"family": {string(family)}}.Encode()
	return link.String()
}

// SilenceURL links to the form that silences a rule of a family. A nil external URL gives "".
func SilenceURL(external *url.URL, family collectors.Family, rule string) string {
	if external == nil {
		return ""
	}
	link := external.JoinPath("silences")
	link.RawQuery = url.Values{"family": {string(family)}, "rule": {rule}}.Encode()
	return link.String()
}
