package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"

	promconfig "github.com/prometheus/common/config"

	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/store"
)

const passwordVariable = "DLQWATCH_PASSWORD"

// serverFlags is for the commands that ask a running serve, through its socket or from elsewhere.
type serverFlags struct {
	StoragePath    string   `name:"storage.path" default:"data" placeholder:"DIR" help:"The state folder of a serve on this machine (${default})."`
	Servers        []string `name:"server" placeholder:"URL" help:"Ask the dlqwatch at this address instead. May be repeated, for shards and replicas."`
	User           string   `placeholder:"NAME" help:"The login at --server. Its password is read from DLQWATCH_PASSWORD."`
	HTTPConfigFile string   `name:"http.config.file" placeholder:"FILE" help:"Certificates, a proxy or a token for --server, in the file that promtool and amtool take."`

	addresses []*url.URL
}

// remote reports whether the command was given --server.
func (f *serverFlags) remote() bool { return len(f.Servers) > 0 }

// Validate must be called by a command that has a Validate of its own.
func (f *serverFlags) Validate() error {
	f.addresses = nil
	for _, text := range f.Servers {
		address, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
		switch {
		case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
			return errors.New("--server must be a whole address, such as https://dlqwatch.example.com or http://localhost:10942")
		case address.User != nil:
			return errors.New("--server takes no login: give --user, and the password in " + passwordVariable)
		case !slices.ContainsFunc(f.addresses, func(other *url.URL) bool { return *other == *address }):
			f.addresses = append(f.addresses, address)
		}
	}
	switch {
	case !f.remote() && (f.User != "" || f.HTTPConfigFile != ""):
		return errors.New("--user and --http.config.file are for --server: beside serve no login is needed")
	case f.User != "" && os.Getenv(passwordVariable) == "":
		return errors.New("--user needs its password in " + passwordVariable)
	}
	return nil
}

// clients returns one client for each --server, or else that of the socket. Nothing is connected yet.
func (f *serverFlags) clients() ([]*api.Client, error) {
	if !f.remote() {
		return []*api.Client{api.LocalClient(f.StoragePath)}, nil
	}
	shared, err := f.httpClient()
	if err != nil {
		return nil, fmt.Errorf("--http.config.file: %w", err)
	}
	var clients []*api.Client
	for _, address := range f.addresses {
		if f.User != "" && address.Scheme == "http" && !isLoopback(address.Hostname()) {
			remark("warning: ", fmt.Sprintf("the password goes to %s without TLS", address))
		}
		clients = append(clients, api.RemoteClient(address, shared))
	}
	return clients, nil
}

// folderOrClients is for the commands that read the history. It prefers the folder to the socket, so that a long query costs
// serve nothing and works while it is stopped. Whoever may enter the folder, and may not read its files, gets the socket.
func (f *serverFlags) folderOrClients() (*store.History, []*api.Client, error) {
	if !f.remote() {
		folder, err := store.OpenHistory(f.StoragePath)
		if errors.Is(err, store.ErrNoState) {
			err = fmt.Errorf("%w: give the --storage.path of `dlqwatch serve`, or --server", err)
		}
		if !errors.Is(err, fs.ErrPermission) {
			return folder, nil, err
		}
	}
	clients, err := f.clients()
	return nil, clients, err
}

// askAll calls all servers at once, so that one that hangs delays no other. Both results are in the order of the clients.
func askAll[T any](clients []*api.Client, ask func(*api.Client) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(clients)), make([]error, len(clients))
	var asking sync.WaitGroup
	for i, client := range clients {
		asking.Go(func() { answers[i], errs[i] = ask(client) })
	}
	asking.Wait()
	return answers, errs
}

func (f *serverFlags) httpClient() (*http.Client, error) {
	settings := new(promconfig.DefaultHTTPClientConfig)
	if f.HTTPConfigFile != "" {
		var err error
		if settings, _, err = promconfig.LoadHTTPConfigFile(f.HTTPConfigFile); err != nil {
			return nil, err
		}
	}
	settings.FollowRedirects = false // A redirect would turn a POST into a GET, and could take the password elsewhere.
	if f.User != "" {
		settings.BasicAuth = &promconfig.BasicAuth{Username: f.User, Password: promconfig.Secret(strings.TrimSpace(os.Getenv(passwordVariable)))}
	}
	return promconfig.NewClientFromConfig(*settings, "dlqwatch")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

// byFlag is for the commands that decide something.
type byFlag struct {
	By string `placeholder:"NAME" help:"Who decides. The default is the system's user. With --server it is always the login."`
}

// by names the person. Under sudo that is whoever ran it, and not the account of serve.
func (f byFlag) by() string {
	if name := cmp.Or(strings.TrimSpace(f.By), os.Getenv("SUDO_USER")); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

// callFailed tells why a call to serve failed. It returns 1 if serve refused the request, and 2 if it could not be asked or could not answer.
func callFailed(err error) exitStatus {
	remark("dlqwatch: ", strings.Split(err.Error(), "\n")...)
	if refusal, ok := errors.AsType[*access.Refusal](err); ok && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusConflict}, refusal.Status) {
		return failing
	}
	return unreadable
}
