package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/report"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/pgtest"
)

func TestReportHasALiftedSilenceAndVerifiesTheJournal(t *testing.T) {
	t.Parallel()
	broker, postgres := natstest.New(t, natstest.Options{}), pgtest.Shared(t)
	createStream(t, natstest.Connect(t, broker.URL), "DLQ")
	db, network := postgres.NewDatabase(t), servers.NewProxy(t, postgres.Addr)
	config := configFor(`{timeout: 1m, nats: {url: "`+broker.URL+`"}}`, "", "stream: DLQ") + `
journal: {postgres: {dsn: "` + db.Via(network.Addr) + `"}}
access: {users: {finance: {password: ` + reportPassword + `, role: viewer}}}
`
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary})
	serve.Await(t, dlqwatchtest.Metrics{"journal_up": 1})
	folder, file := "--storage.path="+filepath.Join(serve.Dir, "data"), "--config.file="+filepath.Join(serve.Dir, "dlqwatch.yml")
	awaitSilence := func(want string) (id string) {
		t.Helper()
		servers.Eventually(t, func() error {
			var r report.Report
			servers.Check(t, json.Unmarshal([]byte(runReport(t, 0, folder, "--output=json")), &r))
			for _, f := range r.Families {
				for _, s := range f.Silences {
					if id = s.ID; fmt.Sprintf("%s %s %t %s", s.By, s.Why, s.Ended.IsZero(), s.LiftedBy) == want {
						return nil
					}
				}
			}
			return fmt.Errorf("the report lacks the silence %q", want)
		})
		return id
	}

	servers.Check(t, dlqwatch(t, config, "silence", folder, "--source=main", "--by=platform", "--why=upgrade").Run())
	id := awaitSilence("platform upgrade true ")
	servers.Check(t, dlqwatch(t, config, "silence", folder, "--lift="+id, "--by=oncall").Run())
	awaitSilence("platform upgrade false oncall")

	var v verification
	servers.Check(t, json.Unmarshal([]byte(runReport(t, 0, "--verify", "--server="+serve.URL, "--user=finance", "--output=json")), &v))
	if len(v.Logs) != 2 || v.Logs[0].Entries != 2 || v.Logs[1].Entries != 2 {
		t.Fatalf("the server has verified %+v, want two logs of two entries", v.Logs)
	}
	serve.Stop()
	runReport(t, 0, folder, file, "--hash="+string(v.Logs[1].Newest))

	db.Exec(t, "DELETE FROM dlqwatch.journal_entries WHERE hash = '"+string(v.Logs[1].Newest)+"'")
	if text := runReport(t, 1, "--verify", folder, file); !strings.Contains(text, "the newest entries were removed") {
		t.Errorf("the output does not say what is wrong with the journal:\n%s", text)
	}
	network.Cut()
	if text := runReport(t, 2, "--verify", folder, file); !strings.Contains(text, "could not be checked") {
		t.Errorf("the output does not say that the journal is down:\n%s", text)
	}
}
