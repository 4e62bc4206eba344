package doctor

import (
	"crypto/tls"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/record"
)

func want(t *testing.T, got record.Finding, verdict record.Verdict, words string) {
	t.Helper()
	if got.Verdict != verdict || !strings.Contains(got.Message, words) {
		t.Errorf("got %v, want %s with %q", got, verdict, words)
	}
}

func TestDataDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	want(t, dataDirectory(dir), record.Doubt, "does not exist")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	want(t, dataDirectory(dir), record.Fine, "writable")
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	want(t, dataDirectory(dir), record.Doubt, "chmod 700")
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	want(t, dataDirectory(file), record.Failure, "--data-dir")
}

func TestTakenPortsAreNamed(t *testing.T) {
	taken, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	even := taken.LocalAddr().(*net.UDPAddr).Port &^ 1
	findings := ports(configs.Node{HTTP: "127.0.0.1:0", SIP: configs.Address(taken.LocalAddr().String()), RTPPorts: configs.PortRange{Low: even, High: even + 1}})
	want(t, findings[0], record.Fine, "free")
	want(t, findings[2], record.Failure, "stop what is using it, or change --sip")
	want(t, findings[3], record.Failure, "no pair")
}

func TestPublicAddress(t *testing.T) {
	check := func(sip configs.Address, public string) record.Finding {
		ip, _ := netip.ParseAddr(public)
		return publicAddress(configs.Node{SIP: sip, PublicIP: ip})
	}
	want(t, check("127.0.0.1:5060", ""), record.Doubt, "only this machine")
	want(t, check("127.0.0.1:5060", "203.0.113.7"), record.Failure, "--sip 0.0.0.0:5060")
	want(t, check("10.0.0.5:5060", ""), record.Doubt, "--public-ip")
	want(t, check("0.0.0.0:5060", "100.64.1.1"), record.Doubt, "private")
	want(t, check("0.0.0.0:5060", "203.0.113.7"), record.Fine, "203.0.113.7")
	want(t, check("203.0.113.7:5060", ""), record.Fine, "203.0.113.7")
}

func TestCertificate(t *testing.T) {
	file, _, err := launch.Certificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		t.Fatal(err)
	}
	s, end := configs.Node{TLSCert: file, TLSKey: file}, pair.Leaf.NotAfter
	want(t, certificate(s, end.Add(time.Second)), record.Failure, "expired")
	want(t, certificate(s, end.Add(-time.Second)), record.Doubt, "expires")
	s.PublicURL = "https://voice.example.com"
	want(t, certificate(s, end.Add(-time.Second)), record.Doubt, "does not name voice.example.com")
	s.TLSKey = file + ".missing"
	want(t, certificate(s, end), record.Failure, "--tls-key")
}
