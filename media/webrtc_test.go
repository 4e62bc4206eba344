package media

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
	"go.uber.org/goleak"

	"offhook/internal/audio"
	"offhook/internal/safely"
	"offhook/media/opus"
)

// A tallyEar counts frames.
type tallyEar struct{ loud, quiet atomic.Int32 }

func (e *tallyEar) Hold(bool)         {}
func (e *tallyEar) Voice(audio.Voice) {}
func (e *tallyEar) Key(rune)          {}
func (e *tallyEar) Hear(frame []byte) {
	if isLoud(frame) {
		e.loud.Add(1)
	} else {
		e.quiet.Add(1)
	}
}

// wantHeardBy has the tab whistle until the leg hears it, and stop until the leg hears that.
func (b *tab) wantHeardBy(leg *WebRTCLeg) {
	b.tb.Helper()
	ear, encoder := &tallyEar{}, opus.NewEncoder(opus.SpeechBitrate)
	leg.Listen(ear)
	until(b.tb, "the leg hears the browser", func() bool {
		payload, err := encoder.Encode(nil, whistle(1))
		succeed(b.tb, err)
		b.sent++
		header := rtp.Header{Version: 2, SequenceNumber: b.sent, Timestamp: uint32(b.sent) * frameTicks}
		succeed(b.tb, b.microphone.WriteRTP(&rtp.Packet{Header: header, Payload: payload}))
		time.Sleep(opus.FrameTime)
		return ear.loud.Load() >= 5
	})
	quiet := ear.quiet.Load()
	until(b.tb, "silence is filled in", func() bool { return ear.quiet.Load() > quiet+3 })
}

func wantEnd(t *testing.T, leg *WebRTCLeg, want error) {
	t.Helper()
	until(t, "the leg ends", leg.over)
	if err := leg.Err(); !errors.Is(err, want) {
		t.Errorf("the leg ended with %v, want %v", err, want)
	}
}

func TestBrowsersShareAPortOverUDPAndTCP(t *testing.T) {
	listener, err := net.Listen("tcp", anyLoopbackPort.String())
	succeed(t, err)
	w := listenForBrowsers(t, WebRTCOptions{TCP: listener}, usualWaits)
	for _, network := range []webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP4, webrtc.NetworkTypeTCP4} {
		b := openTab(t, network)
		b.wantHeardBy(b.call(w))
	}
}

func TestBrowserBehindNamesReachesThePublicAddress(t *testing.T) {
	listener, err := net.Listen("tcp", anyLoopbackPort.String())
	succeed(t, err)
	const public = "203.0.113.9"
	w := listenForBrowsers(t, WebRTCOptions{TCP: listener, PublicIP: netip.MustParseAddr(public)}, usualWaits)
	b := openTab(t, webrtc.NetworkTypeUDP4)
	const named = "a=candidate:1 1 udp 2113937151 0b9f3a52-7c1e-4d0a-9f55-2f1f6c1f0a11.local 50000 typ host\r\n"
	leg, answer, err := w.Accept(strings.Replace(b.offer(false), "a=mid:0\r\n", "a=mid:0\r\n"+named, 1))
	succeed(t, err)
	if reply, err := leg.Patch(named); reply != "" || err != nil {
		t.Errorf("a trickled name got %q, %v", reply, err)
	}
	var got []string
	for _, c := range regexp.MustCompile(`a=candidate:\S+ 1 (\S+) \d+ (\S+ \d+ typ \w+)`).FindAllStringSubmatch(answer, -1) {
		got = append(got, c[1]+" "+c[2])
	}
	slices.Sort(got)
	want := []string{fmt.Sprintf("tcp %s %d typ host", public, listener.Addr().(*net.TCPAddr).Port), fmt.Sprintf("udp %s %d typ host", public, w.Addr().Port())}
	if !slices.Equal(got, want) || !strings.Contains(answer, "usedtx=1") {
		t.Fatalf("want the candidates %q and DTX in\n%s", want, answer)
	}
	b.take(strings.ReplaceAll(answer, public, "127.0.0.1")) // as the NAT would
	b.awaitPackets(1)
	b.wantHeardBy(leg)
}

func TestClosedTabsReleaseEverything(t *testing.T) {
	hasty := browserWaits{setup: usualWaits.setup, silence: 2 * time.Second}
	for name, c := range map[string]struct {
		waits browserWaits
		leave func(*tab, *WebRTC) *WebRTCLeg
		want  error
	}{
		"before connecting": {browserWaits{setup: time.Second, silence: time.Hour}, func(b *tab, w *WebRTC) *WebRTCLeg {
			leg, _, err := w.Accept(b.offer(false))
			succeed(b.tb, err)
			return leg
		}, ErrSetupTimeout},
		"with an alert": {usualWaits, func(b *tab, w *WebRTC) *WebRTCLeg { return b.call(w) }, nil},
		"without a word": {hasty, func(b *tab, w *WebRTC) *WebRTCLeg {
			leg := b.call(w)
			b.wantHeardBy(leg)
			b.socket.down.Store(true)
			return leg
		}, ErrMediaTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			w := listenForBrowsers(t, WebRTCOptions{}, c.waits)
			before := goleak.IgnoreCurrent()
			t.Run("call", func(t *testing.T) {
				b := openTab(t, webrtc.NetworkTypeUDP4)
				leg := c.leave(b, w)
				succeed(t, b.Close())
				wantEnd(t, leg, c.want)
			})
			until(t, "the goroutines end", func() bool { return goleak.Find(before) == nil })
		})
	}
}

func TestBrowserSurvivesALossOfNetwork(t *testing.T) {
	t.Parallel()
	b := openTab(t, webrtc.NetworkTypeUDP4)
	leg := b.call(listenForBrowsers(t, WebRTCOptions{}, browserWaits{setup: usualWaits.setup, silence: 6 * time.Second}))
	b.socket.down.Store(true)
	until(t, "the loss is noticed", func() bool { return leg.peer.ConnectionState() == webrtc.PeerConnectionStateDisconnected })
	b.socket.down.Store(false)
	b.wantHeardBy(leg)
	b.awaitPackets(5)
}

func TestBrowserRestartsICE(t *testing.T) {
	b := openTab(t, webrtc.NetworkTypeUDP4)
	leg := b.call(listenForBrowsers(t, WebRTCOptions{}, usualWaits))
	for range 2 {
		b.socket.down.Store(true)
		old := b.RemoteDescription().SDP
		fragment, err := leg.Patch(strings.Join(fragmentLine.FindAllString(b.offer(true), -1), ""))
		succeed(t, err)
		ufrag := lineValue(ufragLine, fragment)
		if ufrag == "" || ufrag == lineValue(ufragLine, old) || !strings.Contains(fragment, "a=candidate:") {
			t.Fatalf("want new credentials and the candidates in\n%s", fragment)
		}
		answer := ufragLine.ReplaceAllLiteralString(old, ufragLine.FindString(fragment))
		b.take(passwordLine.ReplaceAllLiteralString(answer, passwordLine.FindString(fragment)))
		b.socket.down.Store(false)
		b.wantHeardBy(leg)
		b.awaitPackets(5)
	}
}

func TestBrowserTimestampsKeepTimeAcrossSilence(t *testing.T) {
	b := openTab(t, webrtc.NetworkTypeUDP4)
	leg := b.call(listenForBrowsers(t, WebRTCOptions{}, usualWaits))
	const replies, frames = 3, 10
	for range replies {
		track := audio.NewTrack(leg.Format())
		succeed(t, track.Write(t.Context(), whistle(frames)))
		track.Close()
		leg.Play(track)
		<-track.Done()
		until(t, "the silence is thinned out", func() bool {
			packets := b.awaitPackets(1)
			return bytes.Equal(packets[len(packets)-1].Payload, opus.Pause)
		})
		b.awaitPackets(1)
	}
	packets, decoder := b.awaitPackets(1), opus.NewDecoder()
	var loud, silent, skips, pauses int
	for i, p := range packets[1:] {
		step := p.Timestamp - packets[i].Timestamp
		if step == 0 || step%960 != 0 || p.SequenceNumber != packets[i].SequenceNumber+1 {
			t.Fatalf("%v follows %v", p, packets[i])
		}
		frame, err := decoder.Decode(nil, p.Payload)
		succeed(t, err)
		switch {
		case isLoud(frame):
			loud++
		case opus.IsSilencePacket(p.Payload):
			silent++
		}
		paused := bytes.Equal(packets[i].Payload, opus.Pause)
		if resumed := paused && !bytes.Equal(p.Payload, opus.Pause); p.Marker != resumed {
			t.Errorf("%v follows %v with the wrong marker", p, packets[i])
		}
		switch {
		case paused && step >= 20*960:
			pauses++
		case !paused && step > 960: // right only after a stall of this machine
			skips++
		}
	}
	if loud < replies*frames || loud > replies*(frames+1) || silent < replies*5 || skips >= replies || pauses < replies {
		t.Errorf("%d loud packets, %d of ready-made silence, %d skips and %d pauses", loud, silent, skips, pauses)
	}
}

func TestMessagesWaitForTheChannelAndOutliveClose(t *testing.T) {
	b := openTab(t, webrtc.NetworkTypeUDP4)
	leg, answer, err := listenForBrowsers(t, WebRTCOptions{}, usualWaits).Accept(b.offer(false))
	succeed(t, err)
	got := func(want ...string) func() bool {
		return func() bool { _, messages := b.received(); return slices.Equal(messages, want) }
	}
	leg.Send([]byte("early"))
	b.take(answer)
	until(t, "the first message arrives", got("early"))
	leg.Send([]byte("last"))
	leg.Close()
	until(t, "the last message arrives", got("early", "last"))
	until(t, "the browser is told", func() bool { return b.ConnectionState() == webrtc.PeerConnectionStateClosed })
	wantEnd(t, leg, nil)
}

func TestBadOffersAreRefused(t *testing.T) {
	w := listenForBrowsers(t, WebRTCOptions{}, usualWaits)
	good := openTab(t, webrtc.NetworkTypeUDP4).offer(false)
	for cause, offer := range map[string]string{
		"not SDP": "hello", "bytes": good + strings.Repeat("a=x\r\n", maxOfferSize),
		"no audio": strings.Replace(good, "m=audio", "m=video", 1), "no Opus": strings.Replace(good, "opus/", "other/", 1),
		"sendonly": strings.Replace(good, "sendrecv", "sendonly", 1), "fingerprint": strings.ReplaceAll(good, "a=fingerprint", "a=other"),
	} {
		if _, _, err := w.Accept(offer); !errors.Is(err, ErrBadOffer) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want a bad offer: %s", err, cause)
		}
	}
	leg, _, err := w.Accept(good)
	succeed(t, err)
	for _, fragment := range []string{"hello", "a=ice-ufrag:fresh\r\n"} {
		if _, err := leg.Patch(fragment); !errors.Is(err, ErrBadOffer) || leg.over() {
			t.Errorf("the fragment %q got %v", fragment, err)
		}
	}
}

func BenchmarkOfferToFirstAudio(b *testing.B) {
	w := listenForBrowsers(b, WebRTCOptions{}, usualWaits)
	for b.Loop() {
		openTab(b, webrtc.NetworkTypeUDP4).call(w).Close()
	}
}

func TestAPanicEndsOnlyItsBrowserLeg(t *testing.T) {
	w := listenForBrowsers(t, WebRTCOptions{}, usualWaits)
	other := openTab(t, webrtc.NetworkTypeUDP4)
	healthy, faulty := other.call(w), openTab(t, webrtc.NetworkTypeUDP4).call(w)
	faulty.Listen(earFunc(func([]byte) { panic("in an ear") }))
	wantEnd(t, faulty, safely.ErrPanic)
	other.wantHeardBy(healthy)
}
