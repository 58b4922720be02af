package deploy_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

// An estate is a NATS server with an empty DLQ, a stand-in for PagerDuty, and the configuration that joins them.
type estate struct {
	js        jetstream.JetStream
	dlq       jetstream.Stream
	pagerduty *pagerdutytest.Server
	config    string
}

func newEstate(t *testing.T) estate {
	t.Helper()
	server := natstest.New(t, natstest.Options{})
	e := estate{js: natstest.Connect(t, server.URL), pagerduty: pagerdutytest.New(t, pagerdutytest.Options{})}
	var err error
	e.dlq, err = e.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "DLQ", Subjects: []string{"dlq.>"}})
	servers.Check(t, err)
	e.config = fmt.Sprintf(`poll_interval: 1s
sources:
  main: {nats: {url: %q}}
receivers:
  oncall: {pagerduty: {routing_key: %s, url: %q}}
families:
  booking-transitions:
    receiver: oncall
    dlqs: [{source: main, stream: DLQ}]
    rules: {dlq-growth: {keep_firing_for: 0s}}
`, server.URL, pagerdutytest.Key("oncall"), e.pagerduty.URL)
	return e
}

func (e estate) wantPageAndResolve(t *testing.T) {
	t.Helper()
	const incident = "dlqwatch/default/booking-transitions/dlq-growth"
	_, err := e.js.Publish(t.Context(), "dlq.booking", []byte("{}"))
	servers.Check(t, err)
	servers.Until(t, "the incident opens", func() bool { return slices.Contains(e.pagerduty.OpenKeys(), incident) })
	servers.Check(t, e.dlq.Purge(t.Context()))
	servers.Until(t, "the incident resolves", func() bool { return len(e.pagerduty.OpenKeys()) == 0 })
}

func TestTheInstalledBinaryTellsItsCommitAndPages(t *testing.T) {
	t.Parallel()
	noteInputs(t, "../Makefile", "version")
	dlqwatch(t)
	prefix := filepath.Join(t.TempDir(), "with space")
	maker := servers.Program{Name: "make", Install: "apt-get install make"}.Require(t)
	run(t, nil, maker, "-C", "..", "install", "PREFIX="+prefix, "GO_BUILD=go build "+strings.Join(dlqwatchtest.BuildFlags(), " "))
	binary := filepath.Join(prefix, "bin", "dlqwatch")

	version, commit := strings.TrimSpace(run(t, nil, "./version")), "unknown"
	if head, err := try(t, nil, "git", "rev-parse", "HEAD"); err == nil {
		commit = strings.TrimSpace(head)
	}
	wantText(t, "--version", run(t, nil, binary, "--version"), "version "+version+" ", commit)

	e := newEstate(t)
	exporter := dlqwatchtest.New(t, dlqwatchtest.Options{Binary: binary, Config: e.config})
	exporter.Await(t, dlqwatchtest.Metrics{"build_info revision=" + commit + " version=" + version: 1})
	e.wantPageAndResolve(t)
}

func TestVersionsOfACheckout(t *testing.T) {
	t.Parallel()
	servers.Program{Name: "git", Install: "apt-get install git"}.Require(t)
	dir := t.TempDir()
	script := write(t, filepath.Join(dir, "version"), read(t, "version"))
	env := []string{
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir), "GIT_COMMITTER_DATE=2027-01-31T08:00:00+02:00",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	for _, step := range []struct{ commands, want string }{
		{"true", `0\.0\.0-dev`},
		{"git init -q && git add . && git commit -qm first", `0\.0\.0\+20270131060000\.g[0-9a-f]{8}`},
		{"git tag v1.2.0", `1\.2\.0`},
		{"echo >>version", `1\.2\.0\+20270131060000\.g[0-9a-f]{8}\.dirty`},
		{"git commit -qam second && git tag various", `1\.2\.0\+20270131060000\.g[0-9a-f]{8}`},
	} {
		got := run(t, env, "sh", "-c", `cd "$0" && `+step.commands+` && sh "$1"`, dir, script)
		if !regexp.MustCompile("^" + step.want + "\n$").MatchString(got) {
			t.Errorf("after %q the version is %q, want %s", step.commands, got, step.want)
		}
	}
}

func TestTheExporterLinksNoCServerOrTestHelper(t *testing.T) {
	t.Parallel()
	dlqwatch(t) // for its list of sources
	unwanted := regexp.MustCompile(`nats-server|kfake|grafana|^dlqwatch/internal/testing|goleak|rapid|go-internal|^testing|^dlqwatch/.*(test|demo|generate)$`)
	// With cgo on, a package that would use C shows its files.
	list := json.NewDecoder(strings.NewReader(run(t, []string{"CGO_ENABLED=1"}, "go", "list", "-deps", "-json=ImportPath,Standard,CgoFiles", "../cmd/dlqwatch")))
	var linked struct {
		ImportPath string
		Standard   bool
		CgoFiles   []string
	}
	for list.More() {
		linked.Standard, linked.CgoFiles = false, nil
		servers.Check(t, list.Decode(&linked))
		if unwanted.MatchString(linked.ImportPath) || (len(linked.CgoFiles) > 0 && !linked.Standard) {
			t.Errorf("the exporter links %s (its C files: %v)", linked.ImportPath, linked.CgoFiles)
		}
	}
	if linked.ImportPath != "dlqwatch/cmd/dlqwatch" {
		t.Errorf("the list ends with %q", linked.ImportPath)
	}
}
