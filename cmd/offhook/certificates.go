package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"offhook/configs"
)

// serverTLS loads the node's certificate. It returns nil if the node has none.
func serverTLS(s configs.Node) (*tls.Config, error) {
	if s.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must be PEM files of a certificate chain and its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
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
