package web_test

import (
	"regexp"
	"strings"
	"testing"

	"dlqwatch/docs"
	"dlqwatch/rules"
)

func TestEveryPresetRuleHasItsRunbook(t *testing.T) {
	page := get(t, showing(nil), "/runbooks")
	for _, name := range rules.PresetNames() {
		preset, _ := rules.FindPreset(name)
		for rule := range preset.Rules(rules.Parameters{}) {
			if !strings.Contains(page, `<h3 id="`+string(rule)+`">`) {
				t.Errorf("%s of %s has no section in docs/reference/runbooks.md", rule, name)
			}
		}
	}
}

func TestEveryRunbookSaysWhatToLookAtAndWhatIsSafe(t *testing.T) {
	for _, section := range strings.Split(docs.Runbooks, "\n### ")[1:] {
		if title, _, _ := strings.Cut(section, "\n"); !strings.Contains(section, "- **Look at**") || !strings.Contains(section, "- **Safe:**") {
			t.Errorf("%s lacks one of them", title)
		}
	}
}

func TestLinksIntoTheRunbooksLead(t *testing.T) {
	o := showing(estate())
	page := get(t, o, "/runbooks")
	for _, from := range []string{page, get(t, o, bookingPage)} {
		for _, found := range regexp.MustCompile(`href="(\./runbooks)?#([^"]+)"`).FindAllStringSubmatch(from, -1) {
			to := from
			if found[1] != "" {
				to = page
			}
			if !strings.Contains(to, `id="`+found[2]+`"`) {
				t.Errorf("nothing has the id %s", found[2])
			}
		}
	}
	if found := regexp.MustCompile(`href="[^"]*\.md`).FindString(page); found != "" {
		t.Errorf("%s leads to a page that the exporter does not serve", found)
	}
}
