package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"offhook/configs"
)

// certificateCheck is how often, at most, a handshake looks for new files.
const certificateCheck = time.Second

// A certificate follows its two files, so that a renewal needs no restart.
type certificate struct {
	chainFile, keyFile string
	current            atomic.Pointer[tls.Certificate]
	checks, warnings   rate.Sometimes
}

func (c *certificate) load() error {
	loaded, err := tls.LoadX509KeyPair(c.chainFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key must be PEM files of a certificate chain and its key: %w", err)
	}
	c.current.Store(&loaded)
	return nil
}

// get returns the last pair that was whole, since a renewal writes one file before the other.
func (c *certificate) get() *tls.Certificate {
	c.checks.Do(func() {
		if err := c.load(); err != nil {
			c.warnings.Do(func() { slog.Warn("cannot read the certificate again; the earlier one stays in use", "error", err) })
		}
	})
	return c.current.Load()
}

// serverTLS loads the node's certificate. It returns nil if the node has none.
func serverTLS(s configs.Node) (*tls.Config, error) {
	if s.TLSCert == "" {
		return nil, nil
	}
	c := &certificate{chainFile: s.TLSCert, keyFile: s.TLSKey, checks: rate.Sometimes{Interval: certificateCheck}, warnings: rate.Sometimes{Interval: time.Minute}}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.get(), nil },
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if current := c.get(); request.SupportsCertificate(current) == nil {
				return current, nil
			}
			return &tls.Certificate{}, nil // the peer may go on without one
		},
	}, c.load()
}

// authorities returns the system's certificate authorities, and those in --tls-ca.
func authorities(s configs.Node) (*x509.CertPool, error) {
	if s.TLSCA == "" {
		return nil, nil // which stands for the system's
	}
	certificates, err := os.ReadFile(s.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("--tls-ca: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("cannot read the system's certificate authorities: %w", err)
	}
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("--tls-ca: %s has no certificate in PEM form", s.TLSCA)
	}
	return pool, nil
}
