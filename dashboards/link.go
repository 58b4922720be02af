// Package dashboards holds the Grafana dashboards, and links to them.
// The program in generate writes the JSON files; only that program imports the Grafana SDK.
package dashboards

//go:generate go run ./generate

import (
	"net/url"
	"strconv"
	"time"

	"dlqwatch/collectors"
)

// FamilyUID is the UID of the Family dashboard.
const FamilyUID = "dlqwatch-family"

// leadUp is how much of the time before an incident its link shows.
const leadUp = time.Hour

// FamilyURL links to one family's dashboard in the Grafana at base, from an hour before since until now.
// With a zero since it shows the last hour. Parameters of base, such as orgId, are kept. A nil base gives "".
func FamilyURL(base *url.URL, family collectors.Family, since time.Time) string {
	if base == nil {
		return ""
	}
	link := base.JoinPath("d", FamilyUID)
	query := link.Query()
	query.Set("var-family", string(family))
	query.Set("from", "now-1h")
	if !since.IsZero() {
		query.Set("from", strconv.FormatInt(since.Add(-leadUp).UnixMilli(), 10))
	}
	query.Set("to", "now")
	link.RawQuery = query.Encode()
	return link.String()
}
