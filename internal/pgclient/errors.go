package pgclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"dlqwatch/internal/message"
)

const maxDetailBytes = 300

// The SQLSTATE codes that are told apart.
const (
	codeWrongPassword = "28P01"
	codeNotAuthorized = "28000"
	codeNoDatabase    = "3D000"
	codeProtocol      = "08P01"
	codeNoRight       = "42501"
	codeNoObject      = "42704"
)

// ErrTimeout is what Explain makes of any timeout.
var ErrTimeout = errors.New("the server did not answer in time: check it and the network")

// named matches the part of a server's message that repeats names from the DSN.
var named = regexp.MustCompile(`(?s)".*"|: .*`)

// Explain words a failure to connect, or the loss of a connection, in one line without any part of the DSN.
func Explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !errors.As(err, new(*tls.CertificateVerificationError)) {
		return explainRefusal(refusal)
	}
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return errors.New("the server's certificate is signed by an unknown authority: set sslrootcert in the dsn to its CA file")
	case errors.As(err, new(x509.HostnameError)):
		return errors.New("the server's certificate is for another host: connect by the name in it, or use sslmode=verify-ca")
	case errors.As(err, new(x509.CertificateInvalidError)):
		return errors.New("the server's certificate has expired or is not valid: renew it")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the host name cannot be resolved: check the host in the dsn")
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded):
		return ErrTimeout
	}
	return fmt.Errorf("the connection failed (%s): check the server, and the host, port and sslmode in the dsn",
		message.Clean(rootCause(err).Error(), maxDetailBytes))
}

func explainRefusal(refusal *pgconn.PgError) error {
	text := message.Clean(named.ReplaceAllString(refusal.Message, "…"), maxDetailBytes)
	switch code := refusal.Code; {
	case code == codeWrongPassword || code == codeProtocol && strings.Contains(text, "authentication failed"):
		return errors.New("password authentication failed: check the user and the password")
	case code == codeNotAuthorized:
		return fmt.Errorf("the server refused the login (%s): check the user, sslmode, the client certificate and pg_hba.conf", text)
	case code == codeNoDatabase:
		return errors.New("the database does not exist: check its name in the dsn")
	case code == codeNoRight:
		return fmt.Errorf("%s: grant the role CONNECT on the database", text)
	case code == codeNoObject || strings.HasPrefix(text, "unsupported startup parameter"):
		return errors.New("the dsn has a parameter that the server or PgBouncer does not accept: remove it, or set it with ALTER ROLE")
	default:
		return fmt.Errorf("the server ended the connection (%s): its log says more", text)
	}
}

// rootCause drops the wrappers, which name the host, the user and the database.
func rootCause(err error) error {
	for {
		switch wrapper := err.(type) { //nolint:errorlint // this is the unwrapping
		case interface{ Unwrap() []error }:
			err = wrapper.Unwrap()[0]
		case interface{ Unwrap() error }:
			if wrapper.Unwrap() == nil {
				return err
			}
			err = wrapper.Unwrap()
		default:
			return err
		}
	}
}
