package main

import (
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/report"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
)

// runReport returns the standard output of `report`, after checking its exit status.
func runReport(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "dlqwatch", append([]string{"report"}, args...)...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "GORACE=atexit_sleep_ms=0", "DLQWATCH_PASSWORD="+reportPassword)
	var said strings.Builder
	command.Stderr = &said
	text, _ := command.Output()
	if status := command.ProcessState.ExitCode(); status != wantStatus {
		t.Fatalf("report %q exits with %d, want %d:\n%s%s", args, status, wantStatus, text, said.String())
	}
	return string(text)
}

const reportPassword = "correct horse battery"

func TestReportOfAStoppedServe(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "state")
	writeHistory(t, folder, false)
	scripts(t, "report", func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "TZ=UTC", "STATE=--storage.path="+folder)
		return nil
	})

	records, err := csv.NewReader(strings.NewReader(runReport(t, 0, "--storage.path="+folder, "--output=csv"))).ReadAll()
	servers.Check(t, err)
	if !slices.ContainsFunc(records, func(r []string) bool { return r[1] == "lost" && r[10] == "'=SUM(A1)" }) {
		t.Errorf("the CSV lacks the lost key as text: %q", records)
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"a | b\n# c":                 `a \| b # c`,
		`a\|b`:                       `a\\\|b`,
		"<img src=x> &lt;":           "&lt;img src=x&gt; &amp;lt;",
		"![x](https://example.com)":  `!\[x\](https\://example.com)`,
		"`a` *b* ~c~ $d$ www.e.test": "\\`a\\` \\*b\\* \\~c\\~ \\$d\\$ www\\.e.test",
		"_a_ __b__ no_longer_here":   `\_a\_ \_\_b\_\_ no_longer_here`,
		"@ana, (@org/on_call@b) *":   "`@ana`, (`@org/on_call@b`) \\*",
		"ana@e.test @ `@b":           "ana@e.test @ \\``@b`",
		"red\x1b[31m":                `red \[31m`,
	} {
		if got := markdownText(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

// appendDecisions has the store add entries to the log in a folder, and returns the newest hash.
func appendDecisions(t *testing.T, folder string, whys ...string) (newest string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(folder, slog.New(slog.DiscardHandler))
		servers.Check(t, err)
		defer s.Close()
		for _, why := range whys {
			settlement := &decision.Settlement{Family: "booking", Ending: collectors.SettledFixed, Count: 1, Letters: []decision.Letters{{Store: "dlt"}}}
			s.Append(decision.Entry{ID: decision.NewID(), Time: time.Now(), By: "oncall", Why: why, Settlement: settlement})
		}
		newest = string(s.NewestDecision())
	})
	return newest
}

func TestVerifyFindsEachWayOfChangingTheLog(t *testing.T) {
	t.Parallel()
	original := t.TempDir()
	earlier := appendDecisions(t, original, slices.Repeat([]string{"filler"}, 150)...)
	newest := appendDecisions(t, original, "second", "third")

	var intact verification
	servers.Check(t, json.Unmarshal([]byte(runReport(t, 0, "--storage.path="+original, "-o", "json", "--hash= "+strings.ToUpper(earlier))), &intact))
	if got, want := fmt.Sprint(intact.Intact, intact.Logs[0].Entries, intact.Logs[0].Newest), fmt.Sprint(true, 152, decision.Hash(newest)); got != want {
		t.Errorf("the intact log gives %s, want %s", got, want)
	}

	const withoutNewest = "DELETE FROM decisions WHERE body LIKE '%third%';"
	for name, c := range map[string]struct {
		statements, want string
		thenServe        bool
	}{
		"a reason":             {statements: "UPDATE decisions SET body = replace(body, 'second', 'other')", want: "entry 151 ("},
		"the letters":          {statements: "UPDATE decisions SET letters = '[]' WHERE body LIKE '%third%'", want: "was changed"},
		"the first removed":    {statements: "DELETE FROM decisions WHERE previous = ''", want: "the entry before entry 1 ("},
		"one in the middle":    {statements: "DELETE FROM decisions WHERE body LIKE '%second%'", want: "the entry before entry 151 ("},
		"the newest removed":   {statements: withoutNewest, want: "should end with the hash " + newest},
		"all removed":          {statements: "DELETE FROM decisions", want: "should end with the hash " + newest},
		"the newest, its hash": {statements: withoutNewest + "DELETE FROM entries WHERE section = 'decisions'", want: "checksum does not match"},
		"the newest, and more": {statements: withoutNewest, thenServe: true, want: "the entry before entry 152 ("},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			servers.Check(t, os.CopyFS(folder, os.DirFS(original)))
			db, err := sql.Open("sqlite", filepath.Join(folder, "ledger.db"))
			servers.Check(t, err)
			_, err = db.ExecContext(t.Context(), c.statements)
			servers.Check(t, err)
			servers.Check(t, db.Close())
			if c.thenServe {
				appendDecisions(t, folder, "fourth")
			}
			if text := runReport(t, 1, "--verify", "--storage.path="+folder); !strings.Contains(text, c.want) {
				t.Errorf("the output lacks %q:\n%s", c.want, text)
			}
		})
	}

	t.Run("a log that was written anew", func(t *testing.T) {
		folder := t.TempDir()
		appendDecisions(t, folder, "second", "third")
		runReport(t, 0, "--verify", "--storage.path="+folder)
		text := runReport(t, 1, "--hash="+newest, "--storage.path="+folder, "--output=csv")
		if !strings.Contains(text, newest+" is in no log") {
			t.Errorf("the output does not name the kept hash:\n%s", text)
		}
	})
}

func TestAReasonIsSaidOnce(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "SupplierTimeout",
		"no answer":                  "SupplierTimeout: no answer",
		"SupplierTimeout: no answer": "SupplierTimeout: no answer",
	} {
		if got := failureText(report.Failure{Reason: "SupplierTimeout", Error: text}); got != want {
			t.Errorf("for the error %q: got %q, want %q", text, got, want)
		}
	}
}
