package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
)

// maxTextBytes bounds each text of a finding, parts of which a server chose.
const maxTextBytes = 2000

// verdict is the outcome of one check. Without a result, the check does not apply.
type verdict struct {
	check               config.Check
	result              snapshot.Result
	found, wanted, mend string
}

var inapplicable verdict

func want(check config.Check, wanted string) verdict { return verdict{check: check, wanted: wanted} }

func (v verdict) pass(found string) verdict {
	v.result, v.found = snapshot.Pass, found
	return v
}

func (v verdict) fail(found, mend string) verdict {
	v.result, v.found, v.mend = snapshot.Fail, found, mend
	return v
}

func (v verdict) unknown(why error) verdict {
	v.result, v.found = snapshot.Unknown, why.Error()
	return v
}

func (v verdict) passIf(met bool, found, mend string) verdict {
	if met {
		return v.pass(found)
	}
	return v.fail(found, mend)
}

// findings collects verdicts, and applies waivers.
type findings []snapshot.Finding

func (all *findings) add(family *config.Family, source collectors.SourceName, resource collectors.Resource, verdicts ...verdict) {
	for _, v := range verdicts {
		if v.result == "" {
			continue
		}
		finding := snapshot.Finding{
			Family: family.Name, Source: source, Resource: collectors.Resource(clean(string(resource))), Check: string(v.check),
			Result: v.result, Found: clean(v.found), Wanted: clean(v.wanted), Mend: clean(v.mend),
		}
		if reason, waived := family.Waivers[v.check]; waived && (v.result == snapshot.Fail || v.result == snapshot.Unknown) {
			finding.Result, finding.Waiver = snapshot.Waived, clean(reason)
		}
		*all = append(*all, finding)
	}
}

// clean keeps a text that is clean already, since thousands of findings share a few.
func clean(text string) string {
	if cleaned := message.Clean(text, maxTextBytes); cleaned != text {
		return cleaned
	}
	return text
}

// Sort orders findings by family, source, resource and check.
func Sort(all []snapshot.Finding) {
	slices.SortStableFunc(all, func(a, b snapshot.Finding) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Source, b.Source),
			cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Check, b.Check))
	})
}

// span writes a duration as the configuration takes it, in days where those are exact but years are not.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d%day == 0 && d%(365*day) != 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return model.Duration(d).String()
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
