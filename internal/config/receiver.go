package config

import (
	"cmp"
	"reflect"
	"slices"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// Receiver is one entry of `receivers`.
type Receiver struct {
	Kind *notify.Kind
	// Settings has the type of the kind's own.
	Settings notify.Settings
	notify.Options
}

// Heartbeat is the address that is called while dlqwatch is healthy.
type Heartbeat struct {
	URL  decode.Secret // unset when there is none
	HTTP *clientconfig.HTTP
}

// Audience returns those of a rule's receivers whose `min_severity` it reaches: the ones that page, and the ones that get posts.
func (c *Config) Audience(rule rules.Rule) (paged, posted []string) {
	for _, name := range rule.Receivers {
		switch receiver := c.Receivers[name]; {
		case !rule.SeverityOrDefault().AtLeast(receiver.MinSeverity):
		case receiver.Kind.Pages():
			paged = append(paged, name)
		default:
			posted = append(posted, name)
		}
	}
	return paged, posted
}

// MainReceiver returns the first of some receivers that pages, or else the first, or "".
func (c *Config) MainReceiver(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return c.Receivers[name].Kind.Pages() }))]
}

type receiverName string

type receiverSpec struct {
	Settings decode.Slot `slot:"receiver"`
}

// addReceiverKinds tells a grammar the keys of each kind of receiver.
func addReceiverKinds(g *decode.Grammar) {
	for _, kind := range receivers.Kinds() {
		g.Names[structOf(kind.Settings)] = kind.Name
		g.Slots["receiver"] = append(g.Slots["receiver"], holderOf(kind.Name, kind.Settings))
	}
}

// addReceiver keeps the name of a receiver with a mistake, so that what refers to it is no further one.
func (r *resolver) addReceiver(name string, written located[receiverSpec]) {
	r.config.Receivers[name] = Receiver{}
	kinds := receivers.Kinds()
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Name)
	}
	i := slices.Index(names, r.ExactlyOne(written.node, names...))
	if i < 0 {
		return
	}
	kind := kinds[i]
	field := written.value.Settings.Get(holderOf(kind.Name, kind.Settings)).Elem().Field(0)
	if field.IsNil() { // its key was faulty, and so was not decoded
		return
	}
	settings, _ := reflect.TypeAssert[notify.Settings](field)
	r.config.Receivers[name] = Receiver{Kind: kind, Settings: settings, Options: settings.Common()}
}

// receiverNames reads the `receiver` of a family or a rule, which is one name or a list. It gives each name once.
func (r *resolver) receiverNames(n *decode.Node) (names []string) {
	for _, item := range r.SplitAtCommas(cmp.Or(n, &decode.Node{}).Items()) {
		name, _ := r.Text(item)
		lookUp(r, item, "receivers", r.config.Receivers, name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
