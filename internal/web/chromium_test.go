package web_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
)

var (
	// The shell is Chromium without its windows and tabs, which would cost more than the tests do.
	headlessShell  = servers.Program{Name: "chromium-headless-shell", Install: "apt-get install chromium-headless-shell"}
	chromedriver   = servers.Program{Name: "chromedriver", Install: "apt-get install chromium-driver"}
	sharedChromium = servers.Share(startChromium)

	// ChromeDriver's own commands.
	devTools = command{method: http.MethodPost, path: "/goog/cdp/execute"}
	takeLog  = command{method: http.MethodPost, path: "/se/log"}
)

// inChromium lends the package's one Chromium to a test, which therefore cannot be parallel.
func inChromium(t *testing.T) browser {
	t.Helper()
	b := browser{t, sharedChromium(t)}
	b.use(desktop)
	b.complaints()
	t.Cleanup(func() { b.open("about:blank") })
	return b
}

// chromium is a WebDriver session of ChromeDriver.
type chromium struct {
	process     *servers.Process
	folder, url string
}

func startChromium() (*chromium, error) {
	browserPath, noBrowser := headlessShell.Find()
	driverPath, noDriver := chromedriver.Find()
	port, noPort := servers.FreePort()
	if err := errors.Join(noBrowser, noDriver, noPort); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "dlqwatch-chromium-")
	if err != nil {
		return nil, err
	}
	c := &chromium{folder: folder, url: "http://" + servers.Addr(port) + "/session"}
	c.process, err = servers.Command{
		Path: driverPath, Args: []string{"--port=" + strconv.Itoa(port)}, Dir: folder, Ready: servers.Listening(servers.Addr(port)),
		Env: []string{"TMPDIR=" + folder}, // where it makes an empty profile
	}.Start()
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	// On a pipe, Chromium exits with its driver. It looks up no name, so it reaches only loopback.
	flags := []string{
		"--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
		"--disable-software-rasterizer", "--disable-site-isolation-trials", "--disable-smooth-scrolling",
		"--no-first-run", "--disable-quic", "--disable-sync", "--disable-background-networking", "--disable-component-update",
		"--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	answer, err := c.send(command{method: http.MethodPost}, params{"capabilities": params{"alwaysMatch": params{
		"goog:chromeOptions": params{"binary": browserPath, "args": flags}, "goog:loggingPrefs": params{"browser": "WARNING"},
	}}})
	var session struct{ SessionID string }
	if err != nil || json.Unmarshal(answer, &session) != nil {
		return nil, errors.Join(fmt.Errorf("start Chromium: %s", answer), err, c.Close())
	}
	c.url += "/" + session.SessionID
	return c, nil
}

func (c *chromium) Close() error {
	_, err := c.send(command{method: http.MethodDelete}, params{})
	c.process.Stop()
	_ = os.RemoveAll(c.folder) // a child of Chromium may still be writing
	return err
}

func (c *chromium) send(what command, with params) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), servers.Patience)
	defer cancel()
	body, err := json.Marshal(with)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, what.method, c.url+strings.ReplaceAll(what.path, "{id}", fmt.Sprint(with["id"])), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s: %.400s", response.Status, body), err)
	}
	var answer struct{ Value json.RawMessage }
	err = json.Unmarshal(body, &answer)
	return answer.Value, err
}

// screen is a size in CSS pixels and a colour scheme.
type screen struct {
	width, height int
	scheme        string
}

var (
	desktop = screen{1360, 800, "light"}
	phone   = screen{360, 640, "light"}
)

func (b browser) emulate(method string, with params) json.RawMessage {
	b.t.Helper()
	return b.do(devTools, params{"cmd": method, "params": with})
}

func (b browser) use(s screen) {
	b.t.Helper()
	b.emulate("Emulation.setDeviceMetricsOverride", params{"width": s.width, "height": s.height, "deviceScaleFactor": 1, "mobile": s.width < 700})
	b.emulate("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": s.scheme}}})
}

// complaints gives the script errors and refused resources since the last call.
func (b browser) complaints() []struct{ Message string } {
	b.t.Helper()
	return decode[[]struct{ Message string }](b.t, b.do(takeLog, params{"type": "browser"}))
}

func (b browser) screenshot(path string) {
	b.t.Helper()
	size := evaluate[[2]int](b, "[innerWidth, document.documentElement.scrollHeight]")
	shot := decode[struct{ Data []byte }](b.t, b.emulate("Page.captureScreenshot", params{
		"captureBeyondViewport": true, "clip": params{"x": 0, "y": 0, "width": size[0], "height": min(size[1], 4000), "scale": 1},
	}))
	servers.Check(b.t, os.WriteFile(path, shot.Data, 0o600))
}
