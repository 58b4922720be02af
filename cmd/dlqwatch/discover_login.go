package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"dlqwatch/internal/config"
	"dlqwatch/internal/discover"
)

type tlsFlags struct {
	TLS        bool   `name:"tls" help:"Use TLS. The next four imply it."`
	CAFile     string `name:"ca-file" type:"existingfile" placeholder:"FILE" help:"The authority, if it is not one of the system's."`
	CertFile   string `name:"cert-file" type:"existingfile" placeholder:"FILE" help:"A client certificate."`
	KeyFile    string `name:"key-file" type:"existingfile" placeholder:"FILE" help:"Its key."`
	ServerName string `name:"server-name" placeholder:"NAME" help:"The name in the server's certificate, if not its address."`
}

func (f tlsFlags) settings() []discover.Setting {
	if f == (tlsFlags{}) {
		return nil
	}
	return []discover.Setting{discover.Section("tls", slices.Concat(
		given("ca_file", f.CAFile), given("cert_file", f.CertFile), given("key_file", f.KeyFile), given("server_name", f.ServerName))...)}
}

type kafkaFlags struct {
	Brokers      []string          `name:"kafka" placeholder:"HOST:PORT" help:"Brokers to start from."`
	TLS          tlsFlags          `embed:"" prefix:"kafka."`
	Mechanism    config.Mechanism  `name:"kafka.mechanism" placeholder:"NAME" help:"plain, scram-sha-256, scram-sha-512 (the default with a username), oauthbearer, gssapi or aws-msk-iam."`
	Username     string            `name:"kafka.username" placeholder:"NAME" help:"Whom to log in as."`
	PasswordFile string            `name:"kafka.password-file" type:"existingfile" placeholder:"FILE" help:"Holds the password. The default is the variable KAFKA_PASSWORD."`
	SASL         map[string]string `name:"kafka.sasl" mapsep:"none" placeholder:"KEY=VALUE" help:"Any other key of sasl, such as token_url, client_secret_file, keytab_file or profile."`
}

func (f *kafkaFlags) refuseSecrets() error {
	for _, key := range []string{"password", "client_secret"} {
		if f.SASL[key] != "" {
			return fmt.Errorf("--kafka.sasl=%[1]s would put a secret in the configuration: give %[1]s_file", key)
		}
	}
	return nil
}

func (f *kafkaFlags) settings() []discover.Setting {
	settings := append([]discover.Setting{discover.List("brokers", f.Brokers)}, f.TLS.settings()...)
	if f.Mechanism == "" && f.Username == "" && f.PasswordFile == "" && len(f.SASL) == 0 {
		return settings
	}
	login := slices.Concat(given("mechanism", strings.ToLower(string(cmp.Or(f.Mechanism, config.ScramSHA512)))), given("username", f.Username))
	if f.Username != "" && f.SASL["keytab_file"] == "" {
		login = append(login, secret("password", f.PasswordFile, "KAFKA_PASSWORD")...)
	}
	for _, key := range slices.Sorted(maps.Keys(f.SASL)) {
		switch value := f.SASL[key]; {
		case key == "scopes":
			login = append(login, discover.List(key, strings.Split(value, ",")))
		case strings.HasSuffix(key, "_file"):
			login = append(login, discover.Text(key, kong.ExpandPath(value)))
		default:
			login = append(login, discover.Text(key, value))
		}
	}
	return append(settings, discover.Section("sasl", login...))
}

type natsFlags struct {
	URL          string   `name:"nats" placeholder:"URL" help:"Servers, with commas between."`
	TLS          tlsFlags `embed:"" prefix:"nats."`
	CredsFile    string   `name:"nats.creds-file" type:"existingfile" placeholder:"FILE" xor:"nats-login" help:"A user's JWT and seed."`
	NKeyFile     string   `name:"nats.nkey-file" type:"existingfile" placeholder:"FILE" xor:"nats-login" help:"Holds a seed."`
	TokenFile    string   `name:"nats.token-file" type:"existingfile" placeholder:"FILE" xor:"nats-login" help:"Holds a token. With no other login, the variable NATS_TOKEN is used if it is set."`
	Username     string   `name:"nats.username" placeholder:"NAME" xor:"nats-login" help:"Whom to log in as."`
	PasswordFile string   `name:"nats.password-file" type:"existingfile" placeholder:"FILE" help:"Holds the password. The default is the variable NATS_PASSWORD."`
	Domain       string   `name:"nats.domain" placeholder:"NAME" help:"The JetStream domain."`
	APIPrefix    string   `name:"nats.api-prefix" placeholder:"SUBJECT" help:"The prefix of an imported JetStream API."`
	InboxPrefix  string   `name:"nats.inbox-prefix" placeholder:"SUBJECT" help:"For a user that may not subscribe to _INBOX."`
	AllowCapture bool     `name:"nats.allow-advisory-capture" help:"Go on although each request could evict an advisory from a full stream."`
}

// urlLogin is greedy, so that a password with an @ in it goes whole.
var urlLogin = regexp.MustCompile(`(^|,)(\s*\w+://)?[^,]*@`)

func (f *natsFlags) settings(todo *notes) []discover.Setting {
	bare := urlLogin.ReplaceAllString(f.URL, "$1$2")
	settings := slices.Concat(
		[]discover.Setting{address("url", f.URL, bare, "add `username` and `password_file`, or `token_file`", todo)}, f.TLS.settings(),
		given("creds_file", f.CredsFile), given("nkey_file", f.NKeyFile), given("username", f.Username),
		given("domain", f.Domain), given("api_prefix", f.APIPrefix), given("inbox_prefix", f.InboxPrefix))
	switch {
	case f.Username != "" || f.PasswordFile != "":
		settings = append(settings, secret("password", f.PasswordFile, "NATS_PASSWORD")...)
	case f.TokenFile != "" || f.CredsFile+f.NKeyFile == "" && bare == f.URL && os.Getenv("NATS_TOKEN") != "":
		settings = append(settings, secret("token", f.TokenFile, "NATS_TOKEN")...)
	}
	if f.AllowCapture {
		settings = append(settings, discover.Flag("allow_advisory_capture"))
	}
	return settings
}

type postgresFlags struct {
	DSN          string `name:"postgres" placeholder:"DSN" help:"A URL or key=value string, with sslmode and sslrootcert for TLS. The PG variables fill in the rest."`
	PasswordFile string `name:"postgres.password-file" type:"existingfile" placeholder:"FILE" help:"Holds the password. The default is the variable PGPASSWORD."`
}

var (
	dsnURL        = regexp.MustCompile(`^\s*postgres(ql)?://`)
	urlPassword   = regexp.MustCompile(`(://[^:/?]*):[^/]*@`)
	queryPassword = regexp.MustCompile(`([?&])(ssl)?password=[^&]*`)
	dsnPair       = regexp.MustCompile(`(?s)(\w+)\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)`)
)

func withoutPassword(dsn string) string {
	if dsnURL.MatchString(dsn) {
		bare := queryPassword.ReplaceAllString(urlPassword.ReplaceAllString(dsn, "$1@"), "$1")
		return strings.TrimRight(strings.NewReplacer("?&", "?", "&&", "&").Replace(bare), "?&")
	}
	return dsnPair.ReplaceAllStringFunc(dsn, func(pair string) string {
		if strings.HasSuffix(strings.ToLower(dsnPair.FindStringSubmatch(pair)[1]), "password") {
			return ""
		}
		return pair
	})
}

func (f *postgresFlags) settings(todo *notes) []discover.Setting {
	dsn := address("dsn", f.DSN, withoutPassword(f.DSN), "export PGPASSWORD, or add `password_file`", todo)
	return append([]discover.Setting{dsn}, given("password_file", f.PasswordFile)...)
}

// address keeps a login out of the output: by naming the variable that the address came from, or else by leaving it out.
func address(key, whole, bare, mend string, todo *notes) discover.Setting {
	if bare == whole {
		return discover.Text(key, whole)
	}
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(pair, "="); value == whole && variableName.MatchString(name) {
			return discover.Text(key, "${"+name+"}")
		}
	}
	note := fmt.Sprintf("the secret in the %s is left out: %s", key, mend)
	*todo = append(*todo, note)
	return discover.Text(key, strings.TrimSpace(bare)).ConnectingWith(whole).Remark(note)
}

var variableName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func secret(key, file, variable string) []discover.Setting {
	if file != "" {
		return given(key+"_file", file)
	}
	return given(key, "${"+variable+"}")
}

func given(key, value string) []discover.Setting {
	if value == "" {
		return nil
	}
	return []discover.Setting{discover.Text(key, value)}
}
