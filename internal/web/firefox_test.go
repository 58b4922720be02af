package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dlqwatch/internal/testing/servers"
)

var firefoxESR = servers.Program{Name: "firefox-esr", Install: "apt-get install firefox-esr"}

// firefoxPreferences switch off what Firefox would fetch by itself, and spare its processes and frames.
// It looks up no name, so it reaches only loopback.
const firefoxPreferences = `
user_pref("marionette.port", %d);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("app.normandy.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.malware.enabled", false);
user_pref("browser.safebrowsing.phishing.enabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("dom.ipc.processCount", 1);
user_pref("fission.autostart", false);
user_pref("layout.frame_rate", 10);
`

// firefox is a WebDriver session through Marionette, which Firefox has built in. Debian packages no geckodriver.
type firefox struct {
	connection net.Conn
	answers    *bufio.Reader
	lastID     int
}

func inFirefox(t *testing.T) browser {
	t.Helper()
	path := firefoxESR.Require(t)
	port, err := servers.FreePort()
	servers.Check(t, err)
	profile, err := os.MkdirTemp("", "dlqwatch-firefox-") //nolint:usetesting // Removing t.TempDir fails the test if a child of Firefox still writes.
	servers.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	servers.Check(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxPreferences, port), 0o600))

	servers.ForTest(t, servers.Command{
		Path: path, Args: []string{"--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank"}, Dir: profile,
		Env: []string{"HOME=" + profile, "MOZ_REMOTE_SETTINGS_DEVTOOLS=1"}, Ready: servers.Listening(servers.Addr(port)),
	}.Start)
	connection := servers.ForTest(t, func() (net.Conn, error) { return new(net.Dialer).DialContext(t.Context(), "tcp", servers.Addr(port)) })
	f := &firefox{connection: connection, answers: bufio.NewReader(connection)}
	_, err = f.receive() // its greeting
	servers.Check(t, err)
	b := browser{t, f}
	b.do(command{marionette: "WebDriver:NewSession"}, params{})
	return b
}

// receive reads one message: its length, a colon and that much JSON.
func (f *firefox) receive() ([]byte, error) {
	if err := f.connection.SetDeadline(time.Now().Add(servers.Patience)); err != nil {
		return nil, err
	}
	var length int
	if _, err := fmt.Fscanf(f.answers, "%d:", &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(f.answers, message)
	return message, err
}

func (f *firefox) send(c command, with params) (json.RawMessage, error) {
	f.lastID++
	message, err := json.Marshal([]any{0, f.lastID, c.marionette, with})
	if err != nil {
		return nil, err
	}
	if _, err = fmt.Fprintf(f.connection, "%d:%s", len(message), message); err != nil {
		return nil, err
	}
	if message, err = f.receive(); err != nil {
		return nil, err
	}
	var failure *struct{ Message string }
	var result struct{ Value json.RawMessage }
	if err := json.Unmarshal(message, &[]any{new(int), new(int), &failure, &result}); err != nil {
		return nil, err
	}
	if failure != nil {
		return nil, fmt.Errorf("refused: %s", failure.Message)
	}
	return result.Value, nil
}
