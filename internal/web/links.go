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
	return silenceForm(external, url.Values{"family": {string(family)}, "rule": {rule}})
}

// SourceSilenceURL is SilenceURL for all the families that read from a source.
func SourceSilenceURL(external *url.URL, source collectors.SourceName, rule string) string {
	return silenceForm(external, url.Values{"source": {string(source)}, "rule": {rule}})
}

func silenceForm(external *url.URL, filledIn url.Values) string {
	if external == nil {
		return ""
	}
	link := external.JoinPath("silences")
	link.RawQuery = filledIn.Encode()
	return link.String()
}
