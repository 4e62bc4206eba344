//go:build interop

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

// Dispatcher runs the Kamailio config that is shipped, in front of some nodes, and returns its address.
func (s *scene) Dispatcher(carriers string, nodes ...*scene) string {
	s.Helper()
	shipped, err := os.ReadFile("../deploy/kamailio/kamailio.cfg")
	s.Check(err)
	config, address, list, lines := string(shipped), loopback(reservePorts(s.T).Low), filepath.Join(s.TempDir(), "dispatcher.list"), ""
	for _, node := range nodes {
		lines += "1 sip:" + node.Node.SIP + "\n"
	}
	s.Check(os.WriteFile(list, []byte(lines), 0o600))
	for example, ours := range map[string]string{"192.0.2.10:5060": address, "203.0.113.0/24": carriers, "/etc/kamailio/dispatcher.list": list} {
		s.Want(strings.Contains(config, example), "the config no longer has %s", example)
		config = strings.ReplaceAll(config, example, ours)
	}
	proxy := s.Start(map[string]string{"kamailio.cfg": config}, "/usr/sbin/kamailio", "-DD", "-E", "-f", "kamailio.cfg", "-w", ".", "-Y", ".")
	proxy.Await("Kamailio listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func (s *scene) phoneAt(proxy string) phone {
	s.Helper()
	p, err := caller.Open(caller.Options{Node: proxy, Number: firstCaller})
	s.Check(err)
	s.Cleanup(p.Close)
	return phone{p, s}
}

func TestInteropDispatcherFailsOver(t *testing.T) {
	// These nodes share no database, so that one can refuse INVITEs while its OPTIONS say 200.
	open := newScene(t)
	full := open.Beside("")
	full.Check(full.Node.Provision(full.Soon(), full.URL, launch.Agent()))
	full.API("PUT", trunkPath, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, Region: "US", MaxCalls: 1}, nil)
	full.Call(secondCaller)
	proxy := open.Dispatcher("127.0.0.0/8", open, full)
	var refused struct{ Items []record.CallSummary }
	open.Eventually("a call has tried the full node first", func() bool {
		p := open.phoneAt(proxy)
		p.Connect()
		open.Want(p.End().EndReason == record.UserHangup, "the caller's BYE did not get through")
		full.API("GET", "/v1/calls?end_reason=rejected", nil, &refused)
		return len(refused.Items) > 0
	})

	live := open.phoneAt(proxy)
	live.Connect()
	id := live.ID()
	open.Check(open.Node.Signal(syscall.SIGTERM))
	full.Check(full.Node.Signal(syscall.SIGTERM))
	open.Eventually("OPTIONS have taken both nodes out of service", func() bool {
		return strings.Contains(fmt.Sprint(open.phoneAt(proxy).Dial(open.Soon(), launch.Number)), "No Node In Service")
	})
	open.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	_, err := live.AwaitRequest(open.Soon(), "BYE")
	open.Check(err)

	open.phoneAt(open.Dispatcher("203.0.113.0/24", full)).Refused(403, launch.Number)
}

func TestInteropOneNodeRegistersAndAnotherTakesOver(t *testing.T) {
	a, b := newPair(t)
	pbx := a.Kamailio(proxyScript{Modules: registrarModules, Route: fmt.Sprintf(registrarRoute, account.Password)})
	a.API("PUT", trunkPath, configs.Trunk{Address: pbx.Addr, Register: true, OutboundAuth: account}, nil)
	for _, node := range []*scene{a, b} {
		node.awaitRegistration("each node shows the registration", func(r record.Registration) bool { return r.State == record.Registered })
	}
	first := a.phoneAt(pbx.Addr)
	a.Check(first.Dial(a.Soon(), account.Username))
	holder := first.End().Node
	var calls struct{ Items []record.CallSummary }
	b.API("GET", "/v1/calls", nil, &calls)
	a.Want(len(calls.Items) == 1, "the registrar rang more than one node: %+v", calls.Items)

	var status struct{ ID string }
	if b.API("GET", "/v1/node", nil, &status); status.ID == holder {
		a, b = b, a
	}
	a.Stop()
	b.Eventually("the other node takes the calls", func() bool { return b.phoneAt(pbx.Addr).Dial(b.Soon(), account.Username) == nil })
}
