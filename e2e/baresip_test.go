//go:build interop

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
	"offhook/media/resample"
)

// Opus is set to keep the waveform, by which the fake recogniser knows a phrase. Nothing answers at
// the DNS server's address, which is there to keep baresip from using the machine's.
const baresipConfig = `
sip_listen        %[1]s
http_listen       %[2]s
dns_server        %[2]s
net_interface     127.0.0.1
rtp_ports         %[3]d-%[4]d
audio_source      aufile,say.wav
audio_player      aubridge,nowhere
audio_alert       aubridge,nowhere
snd_path          .
opus_stereo       no
opus_sprop_stereo no
opus_bitrate      96000
opus_application  audio
module_path       /usr/lib/baresip/modules
module            g711.so
module            g722.so
module            opus.so
module            srtp.so
module            aufile.so
module            aubridge.so
module            sndfile.so
module            httpd.so
module_app        account.so
module_app        menu.so
`

// sampleRates are those at which baresip plays and records each codec.
var sampleRates = map[string]int{"PCMU": 8000, "G722": 16000, "opus": 48000}

// A softphone is what baresip is to do. It says the same on each call, and then hangs up.
type softphone struct {
	Account string // a line of its accounts file
	Codec   string
	Say     []int16
	Dial    string // if empty, it waits to be called
}

type baresip struct {
	*program
	Addr    string
	control string
	rate    int
}

// Baresip starts a softphone and waits until it is ready.
func (s *scene) Baresip(phone softphone) baresip {
	s.Helper()
	ports, rate := reservePorts(s.T), sampleRates[phone.Codec]
	args := []string{"-4", "-s", "-f", "."}
	if phone.Dial != "" {
		args = append(args, "-e", "/dial "+phone.Dial)
	}
	b := baresip{Addr: loopback(ports.Low), control: loopback(ports.Low + 2), rate: rate}
	b.program = s.Start(map[string]string{
		"config":   fmt.Sprintf(baresipConfig, b.Addr, b.control, ports.Low+4, ports.High),
		"accounts": fmt.Sprintf("%s;regint=0;answermode=auto;audio_codecs=%s/%d/1\n", phone.Account, phone.Codec, rate),
		"say.wav":  string(audio.WAV(resample.New(caller.Rate, rate).Process(nil, phone.Say), rate)),
	}, "baresip", args...)
	b.AwaitOutput("baresip is ready")
	return b
}

// Type gives baresip a command of its menu.
func (b baresip) Type(command string) {
	b.s.Helper()
	request, err := http.NewRequestWithContext(b.s.Soon(), http.MethodGet, "http://"+b.control+"/raw/?"+url.PathEscape(command), nil)
	b.s.Check(err)
	response, err := http.DefaultClient.Do(request)
	b.s.Check(err)
	b.s.Check(response.Body.Close())
}

// wantHeard stops the phone, and checks that its one call brought it about so much speech.
func (b baresip) wantHeard(want time.Duration) {
	b.s.Helper()
	b.Stop()
	dumps, err := filepath.Glob(filepath.Join(b.dir, "*-dec.wav"))
	b.s.Want(err == nil && len(dumps) == 1, "baresip's recordings are %q, %v", dumps, err)
	heard := loudness(b.s.readWAV(dumps[0]), b.rate)
	b.s.Want((heard-want).Abs() < want/4, "baresip heard %v of speech, want %v", heard, want)
}

// loudness returns how much of a sound is as loud as speech.
func loudness(pcm []int16, rate int) (sound time.Duration) {
	for packet := range slices.Chunk(pcm, rate/int(time.Second/caller.PacketTime)) {
		if slices.Max(packet) > 3000 {
			sound += caller.PacketTime
		}
	}
	return sound
}

func agentAt(address string) string { return "sip:" + launch.Number + "@" + address }

func TestInteropBaresip(t *testing.T) {
	t.Parallel()
	for codec := range sampleRates {
		t.Run(codec, func(t *testing.T) {
			s := newScene(t)
			phone := s.Baresip(softphone{Account: "<sip:" + firstCaller + "@127.0.0.1>", Codec: codec, Say: monologue(), Dial: agentAt(s.Node.SIP)})
			quality := s.wantMonologueAnswered().Quality
			s.Want(quality != nil && quality.Codec == codec && quality.PacketsLost == 0, "the quality is %+v", quality)
			phone.wantHeard(spokenLength(launch.Greeting) + spokenLength(acknowledgement))
		})
	}
}

func TestInteropBaresipOverTLSWithSRTP(t *testing.T) {
	s := newTLSScene(t)
	s.API("PUT", trunkPath, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, SRTP: "required", InboundAuth: account}, nil)
	phone := s.Baresip(softphone{
		Account: fmt.Sprintf("<sip:%s@127.0.0.1;transport=tls>;mediaenc=srtp-mand;auth_user=%s;auth_pass=%s", firstCaller, account.Username, account.Password),
		Codec:   "PCMU", Say: monologue(), Dial: agentAt(s.Address) + ";transport=tls",
	})
	messages := fmt.Sprint(s.Signalling(s.wantMonologueAnswered().ID))
	s.Want(strings.Contains(messages, "SIP/2.0/TLS") && !strings.Contains(messages, "RTP/AVP"), "the messages are %s", messages)
	phone.AwaitOutput("SRTP is Enabled")
	phone.wantHeard(spokenLength(launch.Greeting) + spokenLength(acknowledgement))
}

func TestInteropBaresipHoldsASecureCall(t *testing.T) {
	s := newScene(t)
	phone := s.Baresip(softphone{Account: "<sip:" + firstCaller + "@127.0.0.1>;mediaenc=srtp-mand", Codec: "PCMU", Say: silence(time.Minute), Dial: agentAt(s.Node.SIP)})
	id := s.firstCallersID()
	s.Record(id, func(call record.Call) bool { return len(said(call, record.Assistant)) == 1 })
	for i, command := range []string{"/hold", "/resume"} {
		phone.Type(command)
		phone.Await("the node has answered "+command, func() bool { return strings.Count(phone.Output(), "\nACK sip:") == i+2 })
	}
	s.API("POST", "/v1/sip/calls/"+id+"/dtmf", map[string]string{"digits": "7"}, nil)
	phone.AwaitOutput("received event: '7'")
	s.Check(os.WriteFile(filepath.Join(phone.dir, "ask.wav"), audio.WAV(monologue(), caller.Rate), 0o600))
	phone.Type("/ausrc aufile,ask.wav")
	quality := s.wantMonologueAnswered().Quality
	s.Want(quality.RemoteLossPercent != nil && *quality.RemoteLossPercent == 0, "baresip's secure RTCP left the quality at %+v", quality)
}

// What the two people say to each other after a transfer.
const (
	deskSays   = "This is the billing desk, and how may I help you today?"
	callerSays = "It is about my last bill."
)

// transferBetweenBaresips has one phone ask the agent for the other, and returns when they are joined.
func transferBetweenBaresips(t *testing.T, mode, deskCodec string) (s *scene, phone, desk baresip) {
	s = newScene(t, transfersTo(deskNumber, mode))
	desk = s.Baresip(softphone{Account: "<sip:" + deskNumber + "@127.0.0.1>", Codec: deskCodec, Say: slices.Concat(silence(time.Second), fake.Phrase(deskSays), silence(time.Minute))})
	s.deskAt(desk.Addr)
	// A REFER names the number in the caller's own domain, so that is the desk's address.
	phone = s.Baresip(softphone{
		Account: "<sip:" + firstCaller + "@" + desk.Addr + ">", Codec: "PCMU", Dial: agentAt(s.Node.SIP),
		Say: slices.Concat(silence(3*time.Second), fake.Phrase(wantsPerson), silence(5*time.Second), fake.Phrase(callerSays), silence(time.Second)),
	})
	desk.AwaitOutput("Call established")
	return s, phone, desk
}

func (s *scene) wantTransferred(mode string) record.Call {
	s.Helper()
	call := s.wantEnd(s.firstCallersID(), record.Transferred)
	s.Want(len(call.Transfers) == 1 && call.Transfers[0].Mode == mode && call.Transfers[0].Error == "", "the transfers are %+v", call.Transfers)
	return call
}

func TestInteropBaresipFollowsABlindTransfer(t *testing.T) {
	s, _, desk := transferBetweenBaresips(t, configs.Blind, "PCMU")
	s.wantTransferred(configs.Blind)
	s.Want(strings.Contains(desk.Output(), "Call established: sip:"+firstCaller), "the desk's call is not from the caller's own phone")
}

func TestInteropBaresipsAreBridged(t *testing.T) {
	s, phone, desk := transferBetweenBaresips(t, configs.Bridged, "G722")
	s.wantTransferred(configs.Bridged)
	desk.AwaitOutput("BYE sip:")
	desk.wantHeard(loudness(fake.Phrase(callerSays), caller.Rate))
	phone.wantHeard(spokenLength(launch.Greeting) + spokenLength(puttingOn) + loudness(fake.Phrase(deskSays), caller.Rate))
}
