package alerts

import (
	"reflect"

	"dlqwatch/collectors"
)

// AddFamilies is Configure for an adoption, which changes no receiver. Where that has only added families, the alerts
// of the others are left alone: they keep their backoff, and a thousand of them cost next to nothing.
func (p *Pager) AddFamilies(config Config) {
	if !p.onlyAdds(config) {
		p.Configure(config)
		return
	}
	before := p.config.Families
	p.config = config
	for name := range config.Families {
		if _, known := before[name]; !known {
			p.routeFamily(name, nil)
		}
	}
	for _, a := range p.alerts {
		if _, known := before[a.Family]; !known { // That includes the alerts of sources, which the new families share.
			p.closeIfUnconfigured(a)
			p.markActive(a)
		}
	}
}

// onlyAdds reports whether a configuration has every family as it is now, and only adds some that have no alert yet.
func (p *Pager) onlyAdds(config Config) bool {
	added := map[collectors.Family]bool{}
	for name, family := range config.Families {
		if was, known := p.config.Families[name]; !known {
			added[name] = true
		} else if !reflect.DeepEqual(was, family) {
			return false
		}
	}
	for id := range p.alerts {
		if added[id.Family] {
			return false
		}
	}
	return len(config.Families) == len(p.config.Families)+len(added) && len(config.Departing)+len(p.config.Departing) == 0
}
