package docs_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/kafkatest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/pgtest"
	"dlqwatch/internal/testing/servers/slacktest"
)

// quickSettings is added to the manual's configuration, so that the test does not wait as a reader does.
const quickSettings = `poll_interval: 200ms
defaults: {rules: {dlq-growth: {keep_firing_for: 0s}}}
`

// changesSomething matches the commands that may run only once. Any other is repeated until it prints what the manual says.
var changesSomething = regexp.MustCompile(`\b(kcat|mkdir|settle|silence|test-page)\b`)

// A reader is someone who follows the manual in an empty folder, with servers of the test's own in place of those that it names.
type reader struct {
	t         *testing.T
	dir       string
	env       []string
	ours      *strings.Replacer
	listen    string
	serve     *servers.Process // the latest, which may have been stopped
	serving   bool
	pagerduty *pagerdutytest.Server
	slack     *slacktest.Server
}

func newReader(t *testing.T) *reader {
	t.Helper()
	for _, name := range []string{"curl", "jq", "kcat"} {
		servers.Program{Name: name, Install: "apt-get install " + name}.Require(t)
	}
	binary, err := dlqwatchtest.Build()
	servers.Check(t, err)
	listen, err := servers.FreeAddr()
	servers.Check(t, err)
	r := &reader{t: t, dir: t.TempDir(), listen: listen, pagerduty: pagerdutytest.New(t, pagerdutytest.Options{}), slack: slacktest.New(t)}
	r.env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "TZ=UTC", "SUDO_USER=ana", "GORACE=atexit_sleep_ms=0"}
	r.ours = strings.NewReplacer(
		"localhost:9092", kafkatest.NewFake(t, kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1)).Addr,
		"localhost:10942", listen,
		"{pagerduty: {", "{pagerduty: {url: '"+r.pagerduty.URL+"', ",
		"closed_by: [hand, replay]", "closed_by: [hand, replay], replay_grace: 1s",
		"auto-reload-interval=5s", "auto-reload-interval=100ms",
	)
	t.Cleanup(func() {
		r.stopServe()
		if r.serve != nil && t.Failed() {
			t.Logf("the log of serve:\n%s", r.serve.Log())
		}
	})
	return r
}

func (r *reader) save(name, text string) {
	r.t.Helper()
	text = r.ours.Replace(text)
	if strings.Count(text, "pagerduty:") != strings.Count(text, r.pagerduty.URL) {
		r.t.Fatalf("this would page the real PagerDuty:\n%s", text)
	}
	servers.Check(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// run gives a command to the shell, and compares what it prints.
func (r *reader) run(command, want string) {
	r.t.Helper()
	if assignment, isExport := strings.CutPrefix(command, "export "); isExport {
		r.export(assignment)
		return
	}
	if strings.HasPrefix(command, "dlqwatch serve") {
		r.startServe(command)
		r.await(command, want, func() []string { return []string{r.serve.Log()} })
		return
	}
	attempt := func() error {
		// Some commands exit with 1 by design, as status does while a rule fires.
		printed, _ := r.shell(command).Run()
		if !shows(want, printed) {
			return fmt.Errorf("$ %s\nprinted:\n%s\nThe manual has:\n%s", command, printed, want)
		}
		return nil
	}
	if changesSomething.MatchString(command) {
		if r.serving {
			r.letServeCatchUp()
		}
		servers.Check(r.t, attempt())
	} else {
		servers.Eventually(r.t, attempt)
	}
}

func (r *reader) shell(command string) servers.Command {
	return servers.Command{Path: "/bin/sh", Args: []string{"-c", r.ours.Replace(command)}, Dir: r.dir, Env: r.env}
}

// export sets a variable. Where the manual has a placeholder or an address, the value is the test's own.
func (r *reader) export(assignment string) {
	r.t.Helper()
	name, value, _ := strings.Cut(assignment, "=")
	switch name {
	case "PAGERDUTY_KEY":
		value = strings.Repeat("a1", 16)
	case "SLACK_URL":
		value = r.slack.URL
	case "JOURNAL_DSN":
		value = pgtest.Shared(r.t).NewDatabase(r.t).DSN
	case "DLQWATCH_PASSWORD":
		value = strings.Trim(value, "'")
	default:
		r.t.Fatalf("the test has no value for %s", name)
	}
	r.env = append(r.env, name+"="+value)
}

// startServe stops the serve that is running, and leaves the new one in the background.
func (r *reader) startServe(command string) {
	r.t.Helper()
	r.stopServe()
	serve := r.shell("exec " + command + " --web.listen-address=" + r.listen)
	serve.Ready = func(ctx context.Context) error {
		_, err := r.exporter().Request(ctx, http.MethodGet, "/-/ready")
		return err
	}
	var err error
	r.serve, err = serve.Start()
	servers.Check(r.t, err)
	r.serving = true
}

func (r *reader) stopServe() {
	if r.serve != nil {
		r.serve.Stop()
	}
	r.serving = false
}

func (r *reader) exporter() *dlqwatchtest.Exporter {
	return &dlqwatchtest.Exporter{URL: "http://" + r.listen}
}

// letServeCatchUp waits until every family has been read, which it has been by the time that a person types the next command.
func (r *reader) letServeCatchUp() {
	r.t.Helper()
	servers.Until(r.t, "every family is complete", func() bool {
		status, err := r.exporter().Status(r.t.Context())
		return err == nil && !slices.ContainsFunc(status.Families, func(f *snapshot.Family) bool { return !f.Complete })
	})
}

// await waits until one of the texts that come from somewhere is what the manual shows.
func (r *reader) await(from, want string, texts func() []string) {
	r.t.Helper()
	servers.Eventually(r.t, func() error {
		got := texts()
		if !slices.ContainsFunc(got, func(text string) bool { return shows(want, text) }) {
			return fmt.Errorf("%s has:\n%s\nThe manual has:\n%s", from, strings.Join(got, "\n\n"), want)
		}
		return nil
	})
}

func (r *reader) pageSummaries() (summaries []string) {
	for _, event := range r.pagerduty.Events() {
		if event.Action == pagerdutytest.Trigger {
			summaries = append(summaries, event.Payload.Summary)
		}
	}
	return summaries
}

func (r *reader) slackMessages() (messages []string) {
	for _, message := range r.slack.Messages() {
		messages = append(messages, message.Shown())
	}
	return messages
}
