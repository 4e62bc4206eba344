// Package doctor checks a node's settings against the machine that it is to run on. It sends
// nothing over the network but DNS queries for the names in those settings.
package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

// renewWithin is how long before its end a certificate draws a warning.
const renewWithin = 14 * 24 * time.Hour

// Machine checks the data directory, ports, public address and certificate. A running node holds its ports.
func Machine(ctx context.Context, s configs.Node, running bool) []record.Finding {
	findings := []record.Finding{dataDirectory(s.DataDir)}
	if !running {
		findings = append(findings, ports(s)...)
	}
	findings = append(findings, publicAddress(s))
	if s.PublicURL != "" {
		findings = append(findings, publicURL(ctx, s))
	}
	if s.TLSCert != "" {
		findings = append(findings, certificate(s, time.Now()))
	}
	return findings
}

func dataDirectory(dir string) record.Finding {
	const subject = "data directory"
	nearest := dir
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	if err == nil {
		err = tryWriting(nearest)
	}
	switch {
	case err != nil:
		return record.Failure.Of(subject, "cannot write to %s (%v); free some space, run as its owner, or choose another with --data-dir", dir, err)
	case nearest != dir:
		return record.Doubt.Of(subject, "%s does not exist, and the first start makes it; if the node has run before, name its --data-dir", dir)
	case info.Mode().Perm()&0o007 != 0:
		return record.Doubt.Of(subject, "every user can look into %s, which holds transcripts; run chmod 700 on it", dir)
	}
	return record.Fine.Of(subject, "%s is writable and private", dir)
}

func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 1<<20))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func certificate(s configs.Node, now time.Time) record.Finding {
	const subject = "certificate"
	pair, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey)
	if err != nil {
		return record.Failure.Of(subject, "%v; --tls-cert and --tls-key must be readable PEM files of a chain and its key", err)
	}
	leaf, until := pair.Leaf, pair.Leaf.NotAfter.Format(time.DateOnly)
	switch public, _ := url.Parse(string(s.PublicURL)); {
	case now.After(leaf.NotAfter):
		return record.Failure.Of(subject, "it expired on %s; renew it", until)
	case now.Before(leaf.NotBefore):
		return record.Failure.Of(subject, "it is not valid until %s; check this machine's clock", leaf.NotBefore.Format(time.DateOnly))
	case public.Scheme == "https" && leaf.VerifyHostname(public.Hostname()) != nil:
		return record.Doubt.Of(subject, "it does not name %s, the host of --public-url; unless a proxy ends TLS, get one that does", public.Hostname())
	case leaf.NotAfter.Sub(now) < renewWithin:
		return record.Doubt.Of(subject, "it expires on %s; renew it", until)
	}
	return record.Fine.Of(subject, "it matches its key, and is valid until %s", until)
}
