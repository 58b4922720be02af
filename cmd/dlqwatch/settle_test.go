package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/nats-io/nats.go/jetstream"

	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
)

// wantExit runs a command without a configuration. It checks the exit status and a pattern in all that is printed, and returns standard output.
func wantExit(t *testing.T, status int, pattern string, args ...string) string {
	t.Helper()
	command := dlqwatch(t, "", args...)
	var out, complaints strings.Builder
	command.Env, command.Stdout, command.Stderr = append(command.Env, passwordVariable+"=hunter2"), &out, &complaints
	_ = command.Run() // The status is checked below.
	said := out.String() + complaints.String()
	if command.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).MatchString(said) || strings.ContainsAny(said, "\x1b\u202e") {
		t.Fatalf("%q: want status %d, %s and only printable text, got %v and\n%s", args, status, pattern, command.ProcessState, said)
	}
	return out.String()
}

func historyOf(t *testing.T, args ...string) (letters []history.Letter) {
	t.Helper()
	servers.Check(t, json.Unmarshal([]byte(wantExit(t, 0, "", append([]string{"history", "--output=json"}, args...)...)), &letters))
	return letters
}

func pending(n float64) dlqwatchtest.Metrics {
	return dlqwatchtest.Metrics{"dlq_messages family=booking": n}
}

// testSettle follows the pending bookings of an estate through a serve of its own.
func testSettle(t *testing.T, e estate) {
	t.Parallel()
	serve, state := startServe(t, e.config)
	serve.Await(t, pending(4))
	settle := func(status int, pattern string, args ...string) {
		t.Helper()
		wantExit(t, status, pattern, append([]string{"settle", "booking", state, "--by=ana", "--why==refunded" + hostile}, args...)...)
	}
	keys := filepath.Join(t.TempDir(), "keys.txt")
	servers.Check(t, os.WriteFile(keys, []byte("\uFEFFbooking_id\r\nBK-2\r\n\r\nBK-6\r\n"), 0o600))

	settle(0, `(?s)LETTERS.*\n2 .*SupplierTimeout.*4 letters of booking would be settled as fixed`, "--as=fixed", "--all", "--dry-run")
	settle(0, `(?s)2 of the keys: "booking_id", "BK-6".*this process only.*2 letters of booking now settled as compensated, by ana`, "--as=compensated", "--keys-from="+keys)
	wantExit(t, 0, `(?s)(BK-2.*,compensated,.*,ana,'=refunded.*){2}`, "history", state, "--state=compensated", "--output=csv")
	settle(1, `(?s)settled already: 2.*Nothing was selected`, "--as=fixed", "--key=BK-2")
	settle(1, `(?s)Nothing was selected.*repeat --key`, "--as=fixed", "--key=BK-3,BK-5")
	settle(0, `"letters": 1,`, "--as=discarded", "--reason=schemaerror", "--until=now", "--output=json")
	wantExit(t, 0, `BK-3 .* discarded by ana .* =refunded`, "history", state, "--state=discarded")

	left := historyOf(t, "booking", state, "--state=pending")
	if len(left) != 1 {
		t.Fatalf("pending are %+v, want one letter", left)
	}
	// A redrive script needs the same address from both commands.
	inspectedJSON, err := dlqwatch(t, e.config, "inspect", "booking", "--output=json", "--cause="+string(left[0].Cause)).Output()
	servers.Check(t, err)
	address := regexp.MustCompile(`"position":"[^"]+"(,"(partition|offset|sequence|row)":"?\d+"?)+`)
	if got := address.FindString(wantExit(t, 0, "", "history", "booking", state, "--state=pending", "--output=json")); got == "" || got != string(address.Find(inspectedJSON)) {
		t.Errorf("history gives the address %s, and inspect gives\n%s", got, inspectedJSON)
	}
	settle(0, "1 letter of", "--as=fixed", "--letter="+left[0].LetterID)
	serve.Await(t, pending(0))

	serve.Kill()
	settle(2, "`dlqwatch serve` is not running", "--as=pending", "--all")
	servers.Check(t, serve.Restart())
	serve.Await(t, pending(0))
	settle(0, "1 letter of booking now pending again", "--as=pending", "--key=BK-3")
	serve.Await(t, pending(1))
	if again := historyOf(t, state, "--key=BK-3"); len(again) != 1 || again[0].State != "pending" || again[0].By != "" {
		t.Errorf("after the undo the history has %+v", again)
	}
}

// natsWithLetters has two pending bookings, and a configuration in which ana may log in.
func natsWithLetters(t *testing.T) (js jetstream.JetStream, config string) {
	t.Helper()
	server := natstest.New(t, natstest.Options{})
	js = natstest.Connect(t, server.URL)
	createStream(t, js, "DLQ")
	publish(t, js, "DLQ", sameLetters[1])
	publish(t, js, "DLQ", sameLetters[2])
	return js, configFor(`{poll_interval: 200ms, nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ") + "access: {users: {ana: {password: hunter2, role: operator}}}\n"
}

func TestSettleAsksOnATerminalAboutTheLettersThatItShowed(t *testing.T) {
	t.Parallel()
	js, config := natsWithLetters(t)
	serve, state := startServe(t, config)
	serve.Await(t, pending(2))
	for _, c := range []struct {
		typed     string
		meanwhile func()
		status    int
		left      float64
	}{
		{"\n", func() {}, 1, 2},
		{"\x03", func() {}, 1, 2},
		{"Yes\n", func() { publish(t, js, "DLQ", sameLetters[3]); serve.Await(t, pending(3)) }, 0, 1},
	} {
		command := dlqwatch(t, "", "settle", "booking", state, "--as=discarded", "--why=load test", "--all")
		terminal, err := pty.Start(command)
		servers.Check(t, err)
		screen := bufio.NewReader(terminal)
		shown, err := screen.ReadString('?')
		if !regexp.MustCompile(`(?s)SupplierTimeout.*2 letters of booking will be settled as discarded`).MatchString(shown) || err != nil {
			t.Fatalf("the terminal shows %q, with error %v", shown, err)
		}
		c.meanwhile()
		_, err = terminal.WriteString(c.typed)
		servers.Check(t, err)
		rest, _ := io.ReadAll(screen) // Linux ends a terminal with an error
		_ = command.Wait()            // The status is checked below.
		servers.Check(t, terminal.Close())
		if command.ProcessState.ExitCode() != c.status {
			t.Fatalf("after %q: %v, and the terminal shows %q", c.typed, command.ProcessState, rest)
		}
		serve.Await(t, pending(c.left))
	}
}

func TestSomeoneWhoMayOnlyEnterTheFolderReadsTheHistory(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can run a command as another user")
	}
	_, config := natsWithLetters(t)
	serve, _ := startServe(t, config)
	serve.Await(t, pending(2))
	const nobody = 65534
	folder := filepath.Join(serve.Dir, "data")
	servers.Check(t, errors.Join(os.Chmod(serve.Dir, 0o711), os.Chown(folder, 0, nobody), os.Chmod(folder, 0o710)))
	servers.Eventually(t, func() error {
		// This path reaches the test's own binary, whose folder nobody else may enter.
		command := exec.CommandContext(t.Context(), "/proc/self/exe", "history", "--key=BK-3", "--storage.path="+folder)
		command.Args[0], command.Dir, command.Env = "dlqwatch", "/", []string{"GORACE=atexit_sleep_ms=0"}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if said, err := command.CombinedOutput(); err != nil || !strings.Contains(string(said), "BK-3") {
			return fmt.Errorf("it ended with %w, and said %s", err, said)
		}
		return nil
	})
}

func TestADryRunServeShowsASelectionAndDecidesNothing(t *testing.T) {
	t.Parallel()
	_, config := natsWithLetters(t)
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary, Args: []string{"--dry-run"}})
	serve.Await(t, pending(2))
	wantExit(t, 1, "(?s)SupplierTimeout.*serve runs with --dry-run", "settle", "booking", "--as=fixed", "--why=x", "--all", "--storage.path="+filepath.Join(serve.Dir, "data"))
	serve.Await(t, pending(2))
}

// losingAnAnswer passes requests on to a server, and turns the answer to the second, which settles, into a proxy's timeout.
func losingAnAnswer(t *testing.T, server string) string {
	t.Helper()
	target, err := url.Parse(server)
	servers.Check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	var requests atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			w.WriteHeader(http.StatusGatewayTimeout)
			w = httptest.NewRecorder()
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestCommandsAskReplicasAndShards(t *testing.T) {
	t.Parallel()
	js, config := natsWithLetters(t)
	publish(t, js, "DLQ", sameLetters[5])
	config = strings.Replace(config, "families:\n", "families:\n  unassigned: {}\n", 1)
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	var running []*dlqwatchtest.Exporter
	all := []string{"--user=ana"}
	for _, family := range []string{"unassigned", "booking", "booking"} {
		serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary, Args: []string{"--family=" + family, "--log.level=debug"}})
		running, all = append(running, serve), append(all, "--server="+serve.URL)
		letters := map[string]int{"unassigned": 1, "booking": 2}[family]
		servers.Until(t, "the letters are recorded", func() bool { return len(historyOf(t, family, "--user=ana", "--server="+serve.URL)) == letters })
	}
	story := func(args ...string) string {
		var told []string
		for _, l := range historyOf(t, args...) {
			told = append(told, fmt.Sprintf("%s %s %s %s;", l.Family, l.Address[0].Value, l.State, l.By))
		}
		slices.Sort(told) // Letters that failed in the same millisecond come in the order of the servers.
		return strings.Join(told, "")
	}

	wantExit(t, 0, `(?s)(: 1 letter of booking now settled as fixed, by ana.*){2}--by was ignored`,
		append([]string{"settle", "booking", "--as=fixed", "--why=x", "--key=BK-2", "--by=ben"}, all...)...)
	if got, want := story(all...), "booking 1 fixed ana;booking 2 pending ;unassigned 3 pending ;"; got != want {
		t.Errorf("the merged history is %s, want %s", got, want)
	}
	wantExit(t, 0, `^letters,.*\n2,.*,booking\n1,.*,unassigned\n$`, append([]string{"history", "--group-by=family", "--output=csv"}, all...)...)
	wantExit(t, 1, "did you mean `booking`", append([]string{"history", "boking"}, all...)...)
	wantExit(t, 1, "runs in another shard", "settle", "booking", "--as=fixed", "--why=x", "--all", all[0], all[1])
	wantExit(t, 2, "check --user and DLQWATCH_PASSWORD", "history", "--key=BK-3", all[1])

	// The first attempt settles the letter, so only a repeat with its id can report it.
	running[2].Stop()
	wantExit(t, 2, `(?s)1 letter of booking now settled as discarded.*cannot be reached.*may not have reached every replica`,
		"settle", "booking", "--as=discarded", "--why=x", "--key=BK-3", all[0], "--server="+losingAnAnswer(t, running[1].URL), all[3])
	wantExit(t, 2, `(?s)BK-3 .*discarded by ana.*cannot be reached.*letters may be missing`, append([]string{"history", "--key=BK-3"}, all...)...)
	for _, serve := range running {
		if log := serve.Log(); strings.Contains(log, "BK-") || strings.Contains(log, "hunter2") {
			t.Errorf("a log holds a key or the password:\n%s", log)
		}
	}
}
