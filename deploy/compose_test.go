package deploy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

type service struct {
	Build       struct{ Context, Target string }
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		Host string `json:"host_ip"`
	}
}

// mount links or copies what the service binds into a sandbox.
func (s service) mount(t *testing.T) sandbox {
	t.Helper()
	root := sandbox(t.TempDir())
	for _, v := range s.Volumes {
		if v.Type != "bind" {
			continue
		}
		// Docker would make an empty folder of a source that is missing.
		info, err := os.Stat(v.Source)
		if servers.Check(t, err); !info.IsDir() {
			root.put(t, v.Target, read(t, v.Source))
			continue
		}
		target := filepath.Join(string(root), v.Target)
		servers.Check(t, os.MkdirAll(filepath.Dir(target), 0o700))
		servers.Check(t, os.Symlink(v.Source, target))
	}
	return root
}

func TestCompose(t *testing.T) {
	t.Parallel()
	noteInputs(t, "compose", "../cmd/dlqwatch-demo")
	var project struct{ Services map[string]service }
	out := run(t, nil, servers.DockerCompose.Require(t), "--file", "compose/compose.yml", "config", "--format", "json")
	servers.Check(t, json.Unmarshal([]byte(out), &project))

	for name, s := range project.Services {
		if s.Build.Context != "" {
			wantText(t, "the Dockerfile", read(t, filepath.Join(s.Build.Context, "Dockerfile")), "FROM base AS "+s.Build.Target+"\n")
		}
		for _, port := range s.Ports {
			if port.Host != servers.Loopback {
				t.Errorf("%s publishes a port on %q", name, port.Host)
			}
		}
	}

	t.Run("dlqwatch", func(t *testing.T) {
		s := project.Services["dlqwatch"]
		var env []string
		for name, value := range s.Environment {
			env = append(env, name+"="+value)
			_, port, _ := strings.Cut(value, "//demo:")
			if !slices.ContainsFunc(project.Services["demo"].Command, func(flag string) bool { return strings.HasSuffix(flag, "=0.0.0.0:"+port) }) {
				t.Errorf("the demo does not listen at %s", value)
			}
		}
		s.mount(t).check(t, env, s.Command)
	})

	t.Run("demo", func(t *testing.T) {
		// A flag that it lacks is an error, even beside --help.
		run(t, nil, "go", slices.Concat([]string{"run"}, dlqwatchtest.BuildFlags(), []string{"../cmd/dlqwatch-demo"}, project.Services["demo"].Command, []string{"--help"})...)
	})

	t.Run("prometheus", func(t *testing.T) {
		config := project.Services["prometheus"].mount(t).within("/etc/prometheus/prometheus.yml")
		wantText(t, "the check", run(t, nil, servers.Promtool.Require(t), "check", "config", config), "1 rule files found")
	})

	t.Run("grafana", func(t *testing.T) {
		s := project.Services["grafana"]
		root := string(s.mount(t))
		var provisioning struct {
			Providers   []struct{ Options struct{ Path string } }
			Datasources []struct{ URL string }
		}
		for _, path := range glob(t, root+"/etc/grafana/provisioning/*/*.yml") {
			servers.Check(t, yaml.Unmarshal([]byte(read(t, path)), &provisioning))
		}
		glob(t, root+provisioning.Providers[0].Options.Path+"/*.json")
		read(t, root+s.Environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
		if url := provisioning.Datasources[0].URL; url != "http://prometheus:9090" {
			t.Errorf("the data source is at %s", url)
		}
	})
}

func TestTheImageIsNotRootAndBuildsWithTheModulesGo(t *testing.T) {
	t.Parallel()
	dockerfile := read(t, "../Dockerfile")
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, "../go.mod"))[1]
	wantText(t, "the Dockerfile", dockerfile, "golang:"+goVersion+" ")

	users := regexp.MustCompile(`(?m)^USER .*`).FindAllString(dockerfile, -1)
	if !slices.Equal(users, []string{"USER 65532:65532"}) {
		t.Errorf("the image runs as %q, and the chart as 65532", users)
	}
}
