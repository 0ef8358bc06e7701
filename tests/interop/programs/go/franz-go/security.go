package main

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"interop/lines"
)

func tlsConfig(settings map[string]string) *tls.Config {
	authority, err := os.ReadFile(settings["ssl.ca.location"])
	lines.Check(err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	if certificate := settings["ssl.certificate.location"]; certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, settings["ssl.key.location"])
		lines.Check(err)
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

func mechanism(settings map[string]string) sasl.Mechanism {
	user, password := settings["sasl.username"], settings["sasl.password"]
	return map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		"OAUTHBEARER":   oauth.Auth{Token: settings["sasl.oauthbearer.config"]}.AsMechanism(),
	}[settings["sasl.mechanism"]]
}

// connection says how to reach the brokers. Its settings have librdkafka's names.
func connection(job lines.Job) []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(job.Brokers...)}
	if job.Settings["ssl.ca.location"] != "" {
		options = append(options, kgo.DialTLSConfig(tlsConfig(job.Settings)))
	}
	if login := mechanism(job.Settings); login != nil {
		options = append(options, kgo.SASL(login))
	}
	return options
}
