package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"dlqwatch/internal/config"
)

// newMechanism returns nil for no settings. Secrets are read at each login, so that rotated files are picked up.
func newMechanism(settings *config.SASL) (mechanism sasl.Mechanism, _ error) {
	if settings == nil {
		return mechanism, nil
	}
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := settings.Password.Read()
		return scram.Auth{User: settings.Username, Pass: password}, err
	}
	switch settings.Mechanism {
	case config.Plain:
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := settings.Password.Read()
			return plain.Auth{User: settings.Username, Pass: password}, err
		}), nil
	case config.ScramSHA256:
		return scram.Sha256(scramAuth), nil
	case config.ScramSHA512:
		return scram.Sha512(scramAuth), nil
	case config.OAuthBearer:
		return oauth.Oauth((&tokenSource{settings: settings}).auth), nil
	case config.GSSAPI:
		return kerberosLogin{settings}, nil
	case config.AWSMSKIAM:
		return aws.ManagedStreamingIAM((&awsIdentity{settings: settings}).auth), nil
	}
	return nil, fmt.Errorf("unknown SASL mechanism %q", settings.Mechanism)
}
