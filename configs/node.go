package configs

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Node is a node's settings. Each is a flag, an OFFHOOK_* variable and a key of the config file.
type Node struct {
	DataDir      string        `default:"offhook-data" type:"path" placeholder:"DIR" help:"Where the node keeps its database and keys; ${default} by default."`
	Database     string        `placeholder:"URL" help:"A PostgreSQL URL. By default, SQLite in the data directory."`
	HTTP         Address       `name:"http" default:"127.0.0.1:8080" placeholder:"ADDR" help:"The address of the API; ${default} by default."`
	SIP          Address       `name:"sip" default:"127.0.0.1:5060" placeholder:"ADDR" help:"The address of SIP, over UDP and TCP; ${default} by default."`
	SIPTLS       Address       `name:"sip-tls" placeholder:"ADDR" help:"The address of SIP over TLS, such as 0.0.0.0:5061; off by default."`
	TLSCert      string        `name:"tls-cert" type:"path" placeholder:"FILE" help:"The certificate chain for HTTPS and SIP over TLS, in PEM form."`
	TLSKey       string        `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's private key, in PEM form."`
	PlainHTTP    bool          `name:"plain-http" help:"With a certificate, still serve plain HTTP to other machines, such as a proxy that ends TLS."`
	TLSCA        string        `name:"tls-ca" type:"path" placeholder:"FILE" help:"Authorities to trust for trunks' certificates, besides the system's."`
	RTPPorts     PortRange     `name:"rtp-ports" default:"20000-29999" placeholder:"LOW-HIGH" help:"UDP ports for audio, two a call; ${default} by default."`
	PublicIP     netip.Addr    `name:"public-ip" placeholder:"IP" help:"The address that peers reach this node at, if it is behind NAT."`
	WebRTC       Address       `name:"webrtc" placeholder:"ADDR" help:"The UDP address of browser calls' audio. By default, the same as --http."`
	PublicURL    Origin        `name:"public-url" placeholder:"URL" help:"Where browsers reach the API, if not where your back end does."`
	ICE          ICE           `embed:""`
	Bucket       Bucket        `embed:""`
	MaxCalls     int           `placeholder:"N" help:"Refuse calls beyond this many at once; no limit by default."`
	MaxAttempts  uint          `name:"attempts-per-second" default:"2000" placeholder:"N" help:"Refuse new calls beyond this many a second; ${default} by default, 0 for no limit."`
	DrainTimeout time.Duration `default:"10m" help:"How long calls may go on after SIGTERM."`
	APIKey       string        `name:"api-key" placeholder:"KEY" help:"The default tenant's key. Without it, the first start makes one."`
	SecretKey    string        `placeholder:"KEY" help:"Encrypts stored secrets. Without it, the first start makes one."`
	AllowPrivate []Range       `placeholder:"CIDR" help:"Private addresses that tenants other than the default one may reach."`
	ModelsDir    string        `type:"path" placeholder:"DIR" help:"Where local models are kept. By default, the user's cache."`
	LogLevel     string        `default:"info" enum:"debug,info,warn,error" help:"One of debug, info, warn and error."`
	LogFormat    string        `default:"text" enum:"text,json" help:"Either text or json."`
}

// Validate refuses what the settings' types let through.
func (n Node) Validate() error {
	switch {
	case n.MaxCalls < 0:
		return errors.New("--max-calls cannot be negative; 0 means no limit")
	case n.DrainTimeout < 0:
		return errors.New("--drain-timeout cannot be negative; 0s ends live calls at once")
	case (n.TLSCert == "") != (n.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together; give both")
	case n.SIPTLS != "" && n.TLSCert == "":
		return errors.New("--sip-tls needs a certificate; give --tls-cert and --tls-key")
	case n.PublicIP.IsUnspecified():
		return errors.New("--public-ip is the address that peers send to; to listen on every address, use --sip 0.0.0.0:5060")
	}
	if err := n.Bucket.check(); err != nil {
		return err
	}
	return n.ICE.check()
}

// An Address is a host and port to listen on.
type Address string

// UnmarshalText checks the address.
func (a *Address) UnmarshalText(text []byte) error {
	address := strings.TrimSpace(string(text))
	_, port, err := net.SplitHostPort(address)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return fmt.Errorf("%q is not an address; write it as HOST:PORT, such as 127.0.0.1:5060 or 0.0.0.0:5060", text)
	}
	*a = Address(address)
	return nil
}

// A PortRange includes both its ends.
type PortRange struct{ Low, High int }

// UnmarshalText reads LOW-HIGH.
func (r *PortRange) UnmarshalText(text []byte) error {
	low, high, _ := strings.Cut(string(text), "-")
	r.Low, _ = strconv.Atoi(strings.TrimSpace(low))
	r.High, _ = strconv.Atoi(strings.TrimSpace(high))
	if r.Low < 1 || r.High <= r.Low || r.High > 65535 {
		return fmt.Errorf("%q is not a range of ports; write it as LOW-HIGH, such as 20000-29999", text)
	}
	return nil
}

// A Range is an IP address or a CIDR range.
type Range netip.Prefix

// UnmarshalText reads either.
func (r *Range) UnmarshalText(text []byte) error {
	prefix, err := ParseRange(string(text))
	*r = Range(prefix)
	return err
}
