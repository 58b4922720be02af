package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// look is how a number is shown. Green is only ever a word for a value that was read,
// never a threshold: Grafana paints a missing value in the colour of the lowest one.
type look struct {
	unit string
	// steps colour the values from theirs up, and base those below.
	base  string
	steps []dashboard.Threshold
	// words stand for the values 0, 1, ...
	words []word
}

type word struct{ text, color string }

const (
	plain   = "text"
	good    = "green"
	warning = "orange"
	bad     = "red"
	unknown = "purple"
)

var (
	count     = look{unit: "short"}
	seconds   = look{unit: "s"}
	perSecond = look{unit: "cps"}
	ratio     = look{unit: "percentunit"}
	bytes     = look{unit: "bytes"}

	freshness  = seconds.from(120, bad)
	readStates = words(word{"Partly", unknown}, word{"All", good})
	upStates   = words(word{"Down", bad}, word{"Up", good})
	okStates   = words(word{"Failed", bad}, word{"OK", good})
	ruleStates = words(word{"OK", good}, word{"Unknown", unknown}, word{"Held back", "blue"}, word{"Firing", bad})
)

func words(all ...word) look { return look{unit: "none", words: all} }

func (l look) from(value float64, color string) look {
	l.steps = append(l.steps[:len(l.steps):len(l.steps)], dashboard.Threshold{Value: &value, Color: color})
	return l
}

func (l look) under(value float64, color string) look {
	l.base = color
	return l.from(value, plain)
}

func (l look) thresholds() []dashboard.Threshold {
	base := dashboard.Threshold{Color: plain}
	if l.base != "" {
		base.Color = l.base
	}
	return append([]dashboard.Threshold{base}, l.steps...)
}

func (l look) mappings() []dashboard.ValueMapping {
	values := map[string]dashboard.ValueMappingResult{}
	for i, w := range l.words {
		values[strconv.Itoa(i)] = dashboard.ValueMappingResult{Text: &w.text, Color: &w.color}
	}
	if len(values) == 0 {
		return []dashboard.ValueMapping{}
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: values}}}
}

// orNoData adds the mapping that marks a missing value.
func (l look) orNoData() []dashboard.ValueMapping {
	return append(l.mappings(), dashboard.ValueMapping{SpecialValueMap: &dashboard.SpecialValueMap{
		Type: dashboard.MappingTypeSpecialValue,
		Options: dashboard.DashboardSpecialValueMapOptions{
			Match:  dashboard.SpecialValueMatchNullAndNan,
			Result: dashboard.ValueMappingResult{Text: new(noData), Color: new(unknown)},
		},
	}})
}

const noData = "No data"
