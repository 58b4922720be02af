package deploy_test

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

const (
	chart        = "helm/dlqwatch"
	shardsValues = chart + "/ci/shards-values.yaml"
)

type labels = map[string]string

// The types hold what the tests read of Kubernetes's objects.
type (
	object struct {
		Kind     string
		Metadata metadata
		Data     map[string]string
		Spec     yaml.Node
	}
	metadata struct {
		Name   string
		Labels labels
	}
	selecting struct {
		Selector struct {
			MatchLabels labels `yaml:"matchLabels"`
		}
	}
	statefulSet struct {
		Replicas int
		Template struct {
			Metadata metadata
			Spec     pod
		}
		Claims []object `yaml:"volumeClaimTemplates"`
	}
	pod struct {
		Containers []container
		Volumes    []volume
	}
	container struct {
		Args      []string
		Env       []struct{ Name, Value string }
		Mounts    []mount `yaml:"volumeMounts"`
		Startup   probe   `yaml:"startupProbe"`
		Liveness  probe   `yaml:"livenessProbe"`
		Readiness probe   `yaml:"readinessProbe"`
	}
	mount struct {
		Name string
		Path string `yaml:"mountPath"`
	}
	probe struct {
		HTTP struct{ Path string } `yaml:"httpGet"`
		TCP  struct{ Port string } `yaml:"tcpSocket"`
	}
	volume struct {
		Name      string
		ConfigMap struct {
			Name     string
			Optional bool
		} `yaml:"configMap"`
		Secret struct {
			Name string `yaml:"secretName"`
		}
	}
)

type manifests []object

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	noteInputs(t, chart)
	return try(t, nil, servers.Helm.Require(t), args...)
}

// render gives the objects of a release named prod.
func render(t *testing.T, args ...string) (all manifests) {
	t.Helper()
	out, err := helm(t, append([]string{"template", "prod", chart}, args...)...)
	servers.Check(t, err)
	for documents := yaml.NewDecoder(strings.NewReader(out)); ; {
		var o object
		if err := documents.Decode(&o); errors.Is(err, io.EOF) {
			return all
		} else if servers.Check(t, err); o.Kind != "" {
			all = append(all, o)
		}
	}
}

func valuesFile(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "values.yaml"), text)
}

func (m manifests) ofKind(kind string) manifests {
	return slices.DeleteFunc(slices.Clone(m), func(o object) bool { return o.Kind != kind })
}

func (m manifests) get(t *testing.T, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(m, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s %s", kind, name)
	}
	return m[i]
}

func spec[T any](t *testing.T, o object) (s T) {
	t.Helper()
	servers.Check(t, o.Spec.Decode(&s))
	return s
}

func (m manifests) shard(t *testing.T, name string) statefulSet {
	t.Helper()
	return spec[statefulSet](t, m.get(t, "StatefulSet", "prod-dlqwatch-"+name))
}

// secrets are those that the cluster is taken to have.
var secrets = map[string]map[string]string{
	"kafka":     {"password": "password"},
	"pagerduty": {"routing-key": pagerdutytest.Key("oncall")},
	"journal":   {"dsn": "postgres://dlqwatch@journal.invalid/dlqwatch"},
	"logins":    {"ana": "correct horse battery staple"},
}

// teamConfigMaps are those that the cluster is taken to have.
var teamConfigMaps = map[string]map[string]string{
	"cars":  {"families.yml": "families: {rentals: {dlqs: [{source: main, topic: rentals-dlt}]}}"},
	"boats": {"families.yml": "families: {charters: {dlqs: [{source: main, topic: charters-dlt}]}}"},
}

// mount writes the files that a shard's container would see, and returns that container.
func (m manifests) mount(t *testing.T, shard string, root sandbox) container {
	t.Helper()
	set := m.shard(t, shard)
	files := map[string]map[string]string{}
	for _, claim := range set.Claims {
		files[claim.Metadata.Name] = nil
	}
	for _, v := range set.Template.Spec.Volumes {
		switch {
		case v.ConfigMap.Name == "":
			files[v.Name] = secrets[v.Secret.Name]
		case v.ConfigMap.Optional:
			files[v.Name] = teamConfigMaps[v.ConfigMap.Name]
		default:
			files[v.Name] = m.get(t, "ConfigMap", v.ConfigMap.Name).Data
		}
	}
	c := set.Template.Spec.Containers[0]
	for _, at := range c.Mounts {
		if _, ok := files[at.Name]; !ok {
			t.Errorf("there is no volume %s", at.Name)
		}
		for name, text := range files[at.Name] {
			root.put(t, filepath.Join(at.Path, name), text)
		}
	}
	return c
}

func (c container) environment() (env []string) {
	for _, v := range c.Env {
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

func selects(selector, in labels) bool {
	for key, value := range selector {
		if in[key] != value {
			return false
		}
	}
	return true
}
