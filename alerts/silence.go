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

// silencesOf returns the silences that cover a family now, whichever rules they name.
func (c *Config) silencesOf(now time.Time, family collectors.Family) (holding []config.Silence) {
	sources := c.Families[family].Sources
	for _, s := range c.Silences {
		if s.Holds(now, family, sources) {
			holding = append(holding, s)
		}
	}
	return holding
}

// silenced describes the silence that holds a rule back for longest, or returns "".
func silenced(holding []config.Silence, rule rules.Name) string {
	var longest config.Silence
	for _, s := range holding {
		if s.Until.After(longest.Until) && (len(s.Rules) == 0 || slices.Contains(s.Rules, rule)) {
			longest = s
		}
	}
	if longest.Until.IsZero() {
		return ""
	}
	text := "silenced until " + stamp(longest.Until)
	if longest.ID != "" {
		return text // This text is shown without a login, which may not see who set the silence or why.
	}
	if longest.By != "" {
		text += " by " + longest.By
	}
	if longest.Reason != "" {
		text += ": " + longest.Reason
	}
	return text
}
