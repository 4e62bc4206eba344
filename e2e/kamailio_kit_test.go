//go:build interop

package e2e

import (
	"fmt"
	"maps"
	"net"
)

// kamailioBase listens on loopback alone, and routes requests within a dialog. It marks those that
// had its route, and refuses the rest, as a carrier's edge does.
const kamailioBase = `#!KAMAILIO
children=1
tcp_children=1
auto_aliases=no
dns=no
rev_dns=no
use_dns_cache=no
listen=udp:%[1]s
listen=tcp:%[1]s
%[2]s
loadmodule "tm.so"
loadmodule "sl.so"
loadmodule "rr.so"
loadmodule "pv.so"
loadmodule "textops.so"
loadmodule "siputils.so"
loadmodule "sanity.so"
%[3]s
request_route {
	if (!sanity_check()) exit;
	if (is_method("CANCEL")) {
		if (t_check_trans()) t_relay();
		exit;
	}
	if (has_totag()) {
		if (loose_route()) {
			append_hf("` + routedMark + `\r\n");
			t_relay();
		} else if (!is_method("ACK")) {
			sl_send_reply("404", "No Route");
		} else if (t_check_trans()) {
			t_relay();
		}
		exit;
	}
	%[4]s
	record_route();
	if (!t_relay()) sl_reply_error();
}
`

const kamailioTLS = `
enable_tls=yes
listen=tls:%s
loadmodule "tls.so"
modparam("tls", "tls_method", "TLSv1.2+")
modparam("tls", "certificate", %[2]q)
modparam("tls", "private_key", %[2]q)
`

// routedMark is the header that Kamailio adds to a request that followed its recorded route.
const routedMark = "X-Routed-By: kamailio"

// A proxyScript is what one Kamailio adds to kamailioBase.
type proxyScript struct {
	Modules     string            // loadmodule and modparam lines, and routes of its own
	Route       string            // for a request outside a dialog, which is then record-routed and relayed
	Certificate string            // a file with a certificate and its key, if it is to have TLS
	Files       map[string]string // for its working folder
}

type kamailio struct {
	*program
	Addr, TLSAddr string
}

// Kamailio starts a proxy and waits until it listens.
func (s *scene) Kamailio(script proxyScript) kamailio {
	s.Helper()
	port := reservePorts(s.T).Low
	k, secure := kamailio{Addr: loopback(port), TLSAddr: loopback(port + 1)}, ""
	if script.Certificate != "" {
		secure = fmt.Sprintf(kamailioTLS, k.TLSAddr, script.Certificate)
	}
	files := map[string]string{"kamailio.cfg": fmt.Sprintf(kamailioBase, k.Addr, secure, script.Modules, script.Route)}
	maps.Copy(files, script.Files)
	k.program = s.Start(files, "/usr/sbin/kamailio", "-DD", "-E", "-f", "kamailio.cfg", "-w", ".", "-Y", ".")
	k.Await("Kamailio listens", func() bool {
		conn, err := net.Dial("tcp", k.Addr)
		return err == nil && conn.Close() == nil
	})
	return k
}

// At returns the address for a transport.
func (k kamailio) At(transport string) string {
	if transport == "tls" {
		return k.TLSAddr
	}
	return k.Addr
}
