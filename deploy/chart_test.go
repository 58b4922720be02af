package deploy_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

func TestTheChartLints(t *testing.T) {
	t.Parallel()
	for _, values := range [][]string{nil, {"--values", shardsValues}} {
		_, err := helm(t, append([]string{"lint", "--strict", chart}, values...)...)
		servers.Check(t, err)
	}
}

func TestTheDefaultIsTwoReplicasWithAVolumeEach(t *testing.T) {
	t.Parallel()
	release, root := render(t), sandbox(t.TempDir())
	c := release.mount(t, "main", root)
	root.check(t, nil, c.Args)

	set := release.shard(t, "main")
	if set.Replicas != 2 || len(set.Claims) != 1 {
		t.Fatalf("%d replicas and %d claims, want 2 and 1", set.Replicas, len(set.Claims))
	}
	if !slices.ContainsFunc(c.Mounts, func(m mount) bool {
		return m.Name == set.Claims[0].Metadata.Name && slices.Contains(c.Args, "--storage.path="+m.Path)
	}) {
		t.Errorf("the state is not on the claim: %v with %v", c.Args, c.Mounts)
	}
}

func TestEachShardRunsItsFamilies(t *testing.T) {
	t.Parallel()
	release := render(t, "--values", shardsValues)
	for shard, want := range map[string][]string{
		"main":  {"--family=booking-transitions", "--family=quote-lifecycle", "--web.external-url=https://dlqwatch.example.com"},
		"money": {"--family=settlement-reconciliation", "--web.external-url=https://dlqwatch.example.com/money"},
	} {
		root := sandbox(t.TempDir())
		c := release.mount(t, shard, root)
		root.check(t, c.environment(), c.Args)
		own := slices.DeleteFunc(c.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--family") && !strings.HasPrefix(arg, "--web") })
		if diff := cmp.Diff(want, own); diff != "" {
			t.Errorf("the flags of %s (-want +got):\n%s", shard, diff)
		}
	}
}

func TestSelectorsFindTheirOwn(t *testing.T) {
	t.Parallel()
	release := render(t, "--values", shardsValues, "--set", "podLabels.team=platform")
	got := map[string][]string{}
	for _, o := range release {
		var selector labels
		candidates := release.ofKind("StatefulSet")
		switch o.Kind {
		case "Service":
			selector = spec[struct{ Selector labels }](t, o).Selector
		case "ServiceMonitor":
			candidates = release.ofKind("Service")
			fallthrough
		case "StatefulSet", "PodDisruptionBudget":
			selector = spec[selecting](t, o).Selector.MatchLabels
		default:
			continue
		}
		for _, candidate := range candidates {
			has := candidate.Metadata.Labels
			if candidate.Kind == "StatefulSet" {
				has = spec[statefulSet](t, candidate).Template.Metadata.Labels
			}
			if key := o.Kind + " " + o.Metadata.Name; selects(selector, has) {
				got[key] = append(got[key], candidate.Metadata.Name)
			}
		}
	}
	want := map[string][]string{
		"Service prod-dlqwatch":        {"prod-dlqwatch-main", "prod-dlqwatch-money"},
		"ServiceMonitor prod-dlqwatch": {"prod-dlqwatch"},
	}
	for _, name := range want["Service prod-dlqwatch"] {
		for _, kind := range []string{"Service", "StatefulSet", "PodDisruptionBudget"} {
			want[kind+" "+name] = []string{name}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAPodAnswersItsProbesAndPagesByAChangedConfiguration(t *testing.T) {
	t.Parallel()
	e, root := newEstate(t), sandbox(t.TempDir())
	before := render(t, "--set-file", "config="+valuesFile(t, strings.Replace(e.config, "    receiver: oncall\n", "", 1)))
	after := render(t, "--set-file", "config="+valuesFile(t, e.config))
	if diff := cmp.Diff(before.shard(t, "main").Template, after.shard(t, "main").Template); diff != "" {
		t.Errorf("the change would restart the pods:\n%s", diff)
	}

	c := before.mount(t, "main", root)
	exporter := dlqwatchtest.New(t, dlqwatchtest.Options{Args: root.withinAll(c.Args)})
	for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
		body, err := exporter.Request(t.Context(), http.MethodGet, p.HTTP.Path)
		servers.Check(t, err)
		wantText(t, p.HTTP.Path, body, "dlqwatch is "+filepath.Base(p.HTTP.Path))
	}
	after.mount(t, "main", root)
	servers.Until(t, "the reload", func() bool { return strings.Contains(exporter.Log(), "was reloaded") })
	e.wantPageAndResolve(t)
}

func TestAConfigurationFileArrivesAsItWasSaved(t *testing.T) {
	t.Parallel()
	const text = "# {{ .Values }} 1.10 né\nx-dlq: &dlq {source: main, topic: a}\nfamilies:\n  booking: {dlqs: [*dlq]}\n"
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		release := render(t, "--set-file", "config="+valuesFile(t, saved), "--set", "shards.main.families={booking}")
		if got := release.get(t, "ConfigMap", "prod-dlqwatch").Data["dlqwatch.yml"]; strings.TrimSpace(got) != strings.TrimSpace(saved) {
			t.Errorf("got %q, want %q", got, saved)
		}
	}
}

func TestProbesNeedNoPasswordOfAProtectedListener(t *testing.T) {
	t.Parallel()
	release := render(t, "--set", "secrets={web},webConfigFile=/etc/dlqwatch/secrets/web/web.yml,persistence.enabled=false")
	c := release.mount(t, "main", sandbox(t.TempDir()))
	wantText(t, "the flags", strings.Join(c.Args, " "), "--web.config.file=/etc/dlqwatch/secrets/web/web.yml")
	for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
		if p.HTTP.Path != "" || p.TCP.Port != "http" {
			t.Errorf("the probe is %+v", p)
		}
	}
}

const operator = "config: {families: {a: {}}, access: {users: {helpdesk: {role: viewer}, ana: {role: operator}}}}\n"

func TestViewersAndASingleReplicaNeedNoJournal(t *testing.T) {
	t.Parallel()
	for values, replicas := range map[string]int{operator + "replicas: 1": 1, strings.Replace(operator, "operator", "viewer", 1): 2} {
		if got := render(t, "--values", valuesFile(t, values)).shard(t, "main").Replicas; got != replicas {
			t.Errorf("%d replicas for %s", got, values)
		}
	}
}

func TestAPodHasTheFamiliesOfEveryTeam(t *testing.T) {
	t.Parallel()
	release, root := render(t, "--values", valuesFile(t, `
config:
  include: [team-*.yml, /etc/dlqwatch/teams/*/*.yml]
  sources: {main: {kafka: {brokers: [kafka.invalid:9092]}}}
teamFiles:
  payments: "families: {charges: {dlqs: [{source: main, topic: charges-dlt}]}}"
  offers: {families: {quotes: {dlqs: [{source: main, topic: quotes-dlt}]}}}
teamConfigMaps: [cars, boats, not-created-yet]
`)), sandbox(t.TempDir())
	c := release.mount(t, "main", root)
	root.check(t, nil, append(c.Args, "--family=charges", "--family=quotes", "--family=rentals", "--family=charters"))
}

func TestOneShardRunsWhateverTeamsAdd(t *testing.T) {
	t.Parallel()
	release := render(t, "--values", valuesFile(t, `
config:
  include: [/etc/dlqwatch/teams/*/*.yml]
  sources: {main: {kafka: {brokers: [kafka.invalid:9092]}}}
  families: {charges: {dlqs: [{source: main, topic: charges-dlt}]}}
teamConfigMaps: [cars, boats]
shards: {main: {rest: true}, money: {families: [charges, rentals]}}
`))
	for shard, want := range map[string][]collectors.Family{"main": {"charters"}, "money": {"charges", "rentals", "unassigned"}} {
		root := sandbox(t.TempDir())
		var names []string
		for _, arg := range release.mount(t, shard, root).Args {
			if name, selects := strings.CutPrefix(arg, "--family="); selects {
				names = append(names, name)
			}
		}
		cfg, err := config.Load(root.within("/etc/dlqwatch/config/dlqwatch.yml"), sources.Kinds())
		servers.Check(t, err)
		cfg, err = cfg.Select(names)
		servers.Check(t, err)
		var got []collectors.Family
		for _, family := range cfg.Families {
			got = append(got, family.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s runs %v, want %v", shard, got, want)
		}
	}
}

func TestValuesThatAreRefused(t *testing.T) {
	t.Parallel()
	const two = "config: {families: {a: {}, b: {}}}\n"
	for name, c := range map[string]struct{ values, want string }{
		"a family in no shard":         {two + "shards: {one: {families: [a]}}", "no shard runs the family b"},
		"a family in two":              {two + "shards: {one: {families: [a, b]}, two: {families: [b]}}", "the family b is in the shards one and two"},
		"a family that is not there":   {two + "shards: {one: {families: [a, b, c]}}", "the family c, which is not in config"},
		"a shard that would run all":   {two + "shards: {one: {families: [a, b]}, two: {families: []}}", "/shards/two/families"},
		"a shard with nothing":         {two + "shards: {one: {families: [a, b]}, two: {rest: false}}", "the shard two needs `families`"},
		"two shards for the rest":      {two + "shards: {one: {rest: true}, two: {rest: true}}", "the shards one and two both have `rest`"},
		"the rest and a list":          {two + "shards: {one: {rest: true, families: [a]}}", "both `rest` and `families`"},
		"a shard's name":               {two + "shards: {Big_One: {families: [a, b]}}", "Big_One"},
		"a name that is too long":      {two + "shards: {" + strings.Repeat("x", 40) + ": {families: [a, b]}}", "52 characters"},
		"a path for a configuration":   {"config: dlqwatch.yml", "--set-file"},
		"no families":                  {"config: {name: prod}", "config has no families"},
		"a key of another chart":       {two + "replicaCount: 3", "replicaCount"},
		"an address without a scheme":  {two + "externalUrl: dlqwatch.example.com", "/externalUrl"},
		"operators without a journal":  {operator, "only one of the 2 replicas: add `journal"},
		"a proxy's operators":          {"config: {families: {a: {}}, access: {proxy: {role: Operator}}}", "only one of the 2 replicas"},
		"an operator without a volume": {operator + "replicas: 1\npersistence: {enabled: false}", "would be lost with the pod"},
		"adoption in no shard":         {"config: {families: {a: {}}, adopt: [{source: main}]}\nshards: {one: {families: [a]}}", "no shard runs the family adopt:main"},
		"a team's file left out":       {two + "teamFiles: {cars: {families: {c: {}}}}", "does not include teamFiles.cars"},
		"a team's ConfigMap left out":  {"config: {include: team-*.yml}\nteamConfigMaps: [cars]", "does not include the ConfigMap cars"},
		"a path for a team's file":     {"config: {include: team-*.yml}\nteamFiles: {cars: cars.yml}", "teamFiles.cars is not a YAML map"},
		"a team's family in no shard": {
			"config: {include: [team-*.yml], families: {a: {}}}\nteamFiles: {cars: {families: {c: {}}}}\nshards: {one: {families: [a]}}", "no shard runs the family c",
		},
		"shards of families that the chart cannot see": {
			"config: {include: [../teams/*/*.yml], families: {a: {}}}\nteamConfigMaps: [cars]\nshards: {one: {families: [a]}}", "give one shard `rest: true`",
		},
		"an upgrade without config": {"replicas: 3", "would stop all paging"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := helm(t, "template", "prod", chart, "--is-upgrade", "--values", valuesFile(t, c.values))
			wantText(t, "the error", fmt.Sprint(err), c.want)
		})
	}
}

func TestTheChartHoldsTheRulesAndEveryDashboard(t *testing.T) {
	t.Parallel()
	release := render(t, "--values", shardsValues, "--set", "prometheusRule.routing=true")
	for _, path := range glob(t, "../dashboards/*.json") {
		name := filepath.Base(path)
		got := release.get(t, "ConfigMap", "prod-dlqwatch-dashboard-"+strings.TrimSuffix(name, ".json"))
		if strings.TrimSpace(got.Data["dlqwatch-"+name]) != strings.TrimSpace(read(t, path)) || got.Metadata.Labels["grafana_dashboard"] != "1" {
			t.Errorf("the ConfigMap of %s differs from it, or lacks the sidecar's label", name)
		}
	}

	type ruleFile struct{ Groups []map[string]any }
	for name, path := range map[string]string{"prod-dlqwatch": "dlqwatch.rules.yml", "prod-dlqwatch-routing": "alertmanager/routing.rules.yml"} {
		var want ruleFile
		linked := strings.ReplaceAll(read(t, "../alerts/prometheus/"+path), "http://localhost:10942", "https://dlqwatch.example.com")
		servers.Check(t, yaml.Unmarshal([]byte(linked), &want))
		got := spec[ruleFile](t, release.get(t, "PrometheusRule", name))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		text, err := yaml.Marshal(got)
		servers.Check(t, err)
		run(t, nil, servers.Promtool.Require(t), "check", "rules", valuesFile(t, string(text)))
	}
}
