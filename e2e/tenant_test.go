package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/client"
	"offhook/internal/record"
)

// Command runs one of the binary's commands against the node, and returns what it printed.
func (s *scene) Command(args ...string) string {
	s.Helper()
	var problems strings.Builder
	command := exec.CommandContext(s.Soon(), binary, append(args, "--url", "http://"+s.Node.HTTP, "--api-key", s.Node.Key)...)
	command.Stderr = &problems
	out, err := command.Output()
	s.Want(err == nil, "%v: %v: %s", args, err, &problems)
	return strings.TrimSpace(string(out))
}

func TestATenantOnTheSameAddressesLearnsOfNoOthersCall(t *testing.T) {
	s := newScene(t)
	s.Command("tenants", "create", "acme", "--numbers", "+1212555", "--max-calls", "3")
	s.Command("tenants", "set", "acme", "--name", "Acme")
	listed := strings.Join(strings.Fields(s.Command("tenants", "list")), " ")
	s.Want(strings.Contains(listed, `acme "Acme" 3 any any 100000 100000 false +1212555`), "got %s", listed)
	acme := client.New("http://"+s.Node.HTTP, s.Command("keys", "create", "backend", "--tenant", "acme"))
	s.Check(acme.Do(s.Soon(), "PUT", "/v1/trunks/wide", configs.Trunk{AllowedAddresses: []string{"127.0.0.0/16"}}, nil))

	s.Check(s.Call(firstCaller).Hangup(s.Soon()))
	// Now only its trunk lists the address.
	s.API("PUT", "/v1/trunks/"+launch.TrunkID, configs.Trunk{}, nil)
	for _, number := range []string{launch.Number, "+14155550177", "+12125550100"} {
		s.Phone(caller.Options{Number: firstCaller}).Refused(404, number)
	}
	var calls struct{ Items []record.CallSummary }
	s.Eventually("it sees the call to a number of its own", func() bool {
		s.Check(acme.Do(s.Soon(), "GET", "/v1/calls", nil, &calls))
		return len(calls.Items) > 0 && calls.Items[0].ToNumber == "+12125550100" && calls.Items[0].Status == record.Ended
	})
	s.Want(len(calls.Items) == 1, "it sees %+v", calls.Items)

	s.Command("keys", "revoke", strings.Fields(s.Command("keys", "list", "--tenant", "acme"))[4], "--tenant", "acme")
	s.Want(acme.Do(s.Soon(), "GET", "/v1/calls", nil, nil) != nil, "the revoked key works")
	s.Command("tenants", "delete", "acme", "--yes")
	s.Refused(404, "GET", "/v1/tenants/acme", nil)
}

func TestCallsPastATenantsOrTrunksLimitAreToldWhich(t *testing.T) {
	s := newScene(t)
	refusal := func() string {
		refused, ok := errors.AsType[*caller.Refusal](s.Phone(caller.Options{Number: secondCaller}).Dial(s.Soon(), launch.Number))
		s.Want(ok && refused.Status() == 503 && refused.Get("Retry-After") != "", "got %v", refused)
		return refused.Get("Warning")
	}
	s.API("PUT", "/v1/tenants/default", json.RawMessage(`{"limits":{"max_calls":1}}`), nil)
	s.Call(firstCaller)
	why := refusal()
	s.Want(strings.Contains(why, "the tenant is at its limit of 1 calls"), "got %q", why)
	s.Refused(429, "POST", "/v1/sip/calls/browser", map[string]string{"agent_id": launch.AgentID})

	s.API("PUT", "/v1/trunks/"+launch.TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, AttemptsPerSecond: 1}, nil)
	s.Eventually("the trunk's rate refuses a call", func() bool { return strings.Contains(refusal(), "the trunk is at its limit of 1 call attempts") })
}

func TestHTTPSAndSIPTakeUpARenewedCertificate(t *testing.T) {
	certificate, _, err := launch.Certificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	sipTLS := loopback(reservePorts(t).Low)
	s := newSceneWith(t, []string{"--sip-tls", sipTLS, "--tls-cert", certificate, "--tls-key", certificate})
	trusting := func(file string) *tls.Config {
		pem, err := os.ReadFile(file)
		s.Check(err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(pem)
		return &tls.Config{RootCAs: roots}
	}
	whipURL := func(config *tls.Config) (string, error) {
		transport := &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		request, err := http.NewRequestWithContext(s.Soon(), http.MethodPost, "https://"+s.Node.HTTP+"/v1/sip/calls/browser", strings.NewReader(`{"agent_id":"`+launch.AgentID+`"}`))
		s.Check(err)
		request.Header.Set("Authorization", "Bearer "+s.Node.Key)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		var call struct {
			URL string `json:"whip_url"`
		}
		err = json.NewDecoder(response.Body).Decode(&call)
		return call.URL, err
	}
	url, err := whipURL(trusting(certificate))
	s.Want(err == nil && strings.HasPrefix(url, "https://"), "got %q, %v", url, err)

	file, _, err := launch.Certificate(t.TempDir())
	s.Check(err)
	renewed := trusting(file)
	_, err = whipURL(renewed)
	s.Want(err != nil, "the two certificates cannot be told apart")
	s.Check(os.Rename(file, certificate))
	s.Eventually("HTTPS has the new certificate", func() bool {
		_, err := whipURL(renewed)
		return err == nil
	})
	conn, err := (&tls.Dialer{Config: renewed}).DialContext(s.Soon(), "tcp", sipTLS)
	s.Check(err)
	conn.Close()
}
