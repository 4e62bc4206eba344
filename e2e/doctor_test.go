package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/record"
)

// doctor runs the command with the node's settings. It must print lines that start as the patterns do.
func (s *scene) doctor(dataDir string, wantStatus int, patterns ...string) {
	s.Helper()
	s.doctorAt("", dataDir, wantStatus, patterns...)
}

// doctorAt is doctor with OFFHOOK_URL.
func (s *scene) doctorAt(url, dataDir string, wantStatus int, patterns ...string) {
	s.Helper()
	ports := reservePorts(s.T)
	command := exec.CommandContext(s.Soon(), binary, "doctor", "--data-dir", dataDir, "--http", s.Node.HTTP, "--sip", s.Node.SIP,
		"--rtp-ports", fmt.Sprint(ports.Low, "-", ports.High), "--api-key", s.Node.Key)
	command.Env = append(os.Environ(), "OFFHOOK_URL="+url)
	out, err := command.CombinedOutput()
	s.Want(command.ProcessState.ExitCode() == wantStatus, "got %v, want status %d:\n%s", err, wantStatus, out)
	for _, pattern := range patterns {
		s.Want(regexp.MustCompile(`(?m)^`+pattern).Match(out), "no line is like %q:\n%s", pattern, out)
	}
}

// forbiddingCarrier returns the address of a SIP server that answers everything with 403.
func (s *scene) forbiddingCarrier() string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	s.Check(err)
	s.Cleanup(func() { socket.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, from, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, headers, _ := bytes.Cut(buffer[:n], []byte("\r\n"))
			_, _ = socket.WriteTo(append([]byte("SIP/2.0 403 Forbidden\r\n"), headers...), from)
		}
	}()
	return socket.LocalAddr().String()
}

func TestDoctorAsksTheNodeAtItsURL(t *testing.T) {
	s := newScene(t)
	url := "http://" + s.Node.HTTP
	s.doctorAt(url, t.TempDir(), 0, "warn +machine", "ok +node.*"+url, "ok +agent front-desk")
	s.Node.Kill()
	s.doctorAt(url, s.Node.DataDir(), 0, "warn +node.*--url", "ok +database.*stopped")
}

func TestDoctorFindsFaultsRunningOrStopped(t *testing.T) {
	s := newScene(t)
	dir, carrier := s.Node.DataDir(), s.forbiddingCarrier()
	s.API("PUT", "/v1/trunks/pinged", configs.Trunk{Address: carrier}, nil)
	s.doctor(dir, 0, "ok +node", "ok +database", "ok +provider model", "ok +agent front-desk", `ok +number \`+launch.Number, "ok +trunk pinged.*OPTIONS")

	refusing := s.Endpoint(http.StatusUnauthorized, `{"error":"wrong key"}`)
	s.API("PUT", "/v1/providers/"+launch.ModelProvider, configs.Provider{Type: "openai", APIKey: "old-key", BaseURL: refusing.URL + "/v1"}, nil)
	s.API("PUT", "/v1/agents/draft", configs.Agent{Config: launch.Agent()}, nil)
	s.API("PUT", "/v1/numbers/+14155550199", configs.Number{TrunkID: launch.TrunkID, AgentID: "draft"}, nil)
	s.API("PUT", "/v1/trunks/closed", configs.Trunk{Address: loopback(reservePorts(t).Low), Transport: "tcp"}, nil)
	s.API("PUT", "/v1/trunks/registered", configs.Trunk{Address: carrier, Register: true, OutboundAuth: &configs.Credentials{Username: "a", Password: "b"}}, nil)
	s.awaitMetrics(`offhook_registrations{state="` + string(record.RegistrationFailed) + `"} 1`)
	faults := []string{
		"fail +provider model.*api_key", "fail +agent front-desk.*mend model", "warn +agent draft", `fail +number \+14155550199.*publish`,
		"fail +trunk closed.*check its address", "ok +trunk pinged",
	}
	s.doctor(dir, 1, append(faults, "fail +trunk registered.*outbound_auth")...)

	s.Node.Kill()
	s.doctor(dir, 1, append(faults, "ok +port --sip", "ok +database.*stopped", "warn +trunk registered.*start the node")...)
	s.Check(os.WriteFile(filepath.Join(dir, "secret-key"), bytes.Repeat([]byte("x"), 32), 0o600))
	s.doctor(dir, 1, "fail +database.*another key")

	fresh := filepath.Join(t.TempDir(), "fresh")
	s.doctor(fresh, 0, "warn +data directory", "warn +database.*first start")
	_, err := os.Stat(fresh)
	s.Want(os.IsNotExist(err), "the doctor made the data directory")
}
