package alerts

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

// SetSilences replaces the silences of the configuration, and changes nothing else.
func (p *Pager) SetSilences(silences []config.Silence) { p.config.Silences = silences }

// silenced describes the silence that holds a rule back for longest, or returns "".
func (c *Config) silenced(now time.Time, family collectors.Family, rule rules.Name) string {
	var longest config.Silence
	for _, s := range c.Silences {
		if s.Until.After(longest.Until) && (len(s.Rules) == 0 || slices.Contains(s.Rules, rule)) && s.Holds(now, family, c.Families[family].Sources) {
			longest = s
		}
	}
	if longest.Until.IsZero() {
		return ""
	}
	text := "silenced until " + stamp(longest.Until)
	if longest.ID != "" {
		return text // These words need no login, and who set it and why does.
	}
	if longest.By != "" {
		text += " by " + longest.By
	}
	if longest.Reason != "" {
		text += ": " + longest.Reason
	}
	return text
}
