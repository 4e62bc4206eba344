package caller

import (
	"bufio"
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func socket(t *testing.T) net.PacketConn {
	conn := must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	return conn
}

func open(t *testing.T, options Options) *Phone {
	p := must(Open(options))(t)
	t.Cleanup(p.Close)
	return p
}

// pair returns a phone and another that stands where its node would.
func pair(t *testing.T, options Options) (near, far *Phone) {
	t.Parallel()
	far = open(t, Options{Node: socket(t).LocalAddr().String(), Transport: options.Transport, KeepAudio: true})
	options.Node = far.Addr()
	return open(t, options), far
}

func dial(t *testing.T, p *Phone) {
	t.Helper()
	if err := p.Dial(patient(t), "+14155550100"); err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := patient(t); !holds(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func sine(packets int) []int16 {
	pcm := make([]int16, packets*packetSamples)
	for i := range pcm {
		pcm[i] = int16(5000 * math.Sin(float64(i)/3))
	}
	return pcm
}

func TestCall(t *testing.T) {
	for transport, codec := range map[string]Codec{"udp": PCMU, "tcp": PCMA} {
		t.Run(transport, func(t *testing.T) {
			near, far := pair(t, Options{Transport: transport, Codecs: []Codec{codec}, Number: "+14155550101"})
			ctx, start := patient(t), time.Now()
			dial(t, near)
			if from := must(far.AwaitRequest(ctx, "INVITE"))(t).Get("From"); !strings.Contains(from, "+14155550101") {
				t.Errorf("the call is from %s", from)
			}
			must(far.AwaitRequest(ctx, "ACK"))(t)

			said := must(near.Say(ctx, sine(10)))(t)
			must(near.Press(ctx, "11#"))(t)
			eventually(t, "the keys arrive", func() bool { return far.Heard(start).Keys() == "11#" })
			began := must(far.AwaitSound(ctx, start))(t)
			if stopped := must(far.AwaitQuiet(ctx, began, time.Second))(t); stopped.Before(said.End.Add(-time.Millisecond)) {
				t.Errorf("quiet began at %v, before the speech ended at %v", stopped, said.End)
			}
			sound := slices.DeleteFunc(slices.Clone(far.Heard(start)), func(p Packet) bool { return !p.Audible })
			format := codec.law()
			if !slices.Equal(sound.PCM(), format.Decode(nil, format.Encode(nil, sine(10)))) || len(sound.Jitter()) != 9 {
				t.Errorf("heard %v that differs from what was said", sound.Sound())
			}

			if err := near.Hangup(ctx); err != nil {
				t.Fatal(err)
			}
			<-far.Ended()
			if _, err := far.Say(ctx, sine(1)); !errors.Is(err, ErrNoCall) {
				t.Errorf("speaking after the call gave %v", err)
			}
		})
	}
}

func TestWidebandCodecs(t *testing.T) {
	for _, codec := range []Codec{G722, Opus} {
		t.Run(encodings[codec], func(t *testing.T) {
			t.Parallel()
			far := open(t, Options{Node: socket(t).LocalAddr().String(), Codecs: []Codec{codec}})
			near, start := open(t, Options{Node: far.Addr(), Codecs: []Codec{codec}}), time.Now()
			dial(t, near)
			must(near.Say(patient(t), sine(10)))(t)
			must(far.AwaitQuiet(patient(t), must(far.AwaitSound(patient(t), start))(t), time.Second))(t)
			// The codec's delay carries the end of the sound into one more packet.
			if heard := far.Heard(start); heard.Sound() < 10*PacketTime || heard.Sound() > 11*PacketTime || len(heard.Jitter()) < 9 {
				t.Errorf("heard %v, with %d packets in sequence", heard.Sound(), len(heard.Jitter()))
			}
		})
	}
}

func TestPacketsKeepTheirTimeHoweverLateTheyAreRead(t *testing.T) {
	p := must(openPort(netip.MustParseAddr("127.0.0.1")))(t)
	defer p.close()
	eventually(t, "a packet has the time of its sending", func() (stamped bool) { // the kernel starts to stamp a moment after it is asked
		before := time.Now().Truncate(time.Microsecond)
		p.send(p.addr, []byte("packet"))
		time.Sleep(PacketTime)
		read := time.Now()
		p.drain(func(at time.Time, datagram []byte) {
			stamped = string(datagram) == "packet" && !at.Before(before) && at.Before(read.Add(-PacketTime/2))
		})
		return stamped
	})
}

func TestRefusals(t *testing.T) {
	near, far := pair(t, Options{Codecs: []Codec{18}})
	for _, want := range []int{488, 486} {
		if refusal, ok := errors.AsType[*Refusal](near.Dial(patient(t), "100")); !ok || refusal.Status() != want {
			t.Errorf("got %v, want %d", refusal, want)
		}
		far.Respond(func(*Message) (int, []string) { return 486, nil })
	}
	if err := near.Dial(patient(t), "100\r\nX-Extra: 1"); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Errorf("a number with a line break gave %v", err)
	}
}

func TestUnansweredInviteIsRepeatedThenCancelled(t *testing.T) {
	t.Parallel()
	node := socket(t)
	p := open(t, Options{Node: node.LocalAddr().String()})
	next := func() *Message {
		datagram := make([]byte, maxMessage)
		n, _, err := node.ReadFrom(datagram)
		return must(readMessage(bufio.NewReader(strings.NewReader(string(datagram[:must(n, err)(t)])))))(t)
	}
	ctx, cancel := context.WithCancel(t.Context())
	dialled := make(chan error, 1)
	go func() { dialled <- p.Dial(ctx, "100") }()
	first, second := next(), next()
	cancel()
	last := next()
	for last.Method() == "INVITE" {
		last = next()
	}
	if err := <-dialled; !errors.Is(err, context.Canceled) || first.String() != second.String() || last.Method() != "CANCEL" || last.Get("Via") != first.Get("Via") {
		t.Errorf("got %v after\n%v\n%v\n%v", err, first, second, last)
	}
}

func TestImpairments(t *testing.T) {
	near, far := pair(t, Options{})
	near.Impair(Impairment{SuppressSilence: true, Loss: 1})
	dial(t, near)
	must(near.Say(patient(t), sine(3)))(t)
	near.Impair(Impairment{SuppressSilence: true, Duplicates: 1, Jitter: 50 * time.Millisecond})
	must(near.Say(patient(t), sine(5)))(t)
	eventually(t, "ten packets arrive", func() bool { return len(far.Heard(time.Time{})) >= 10 })
	copies := map[uint16]int{}
	for _, p := range far.Heard(time.Time{}) {
		copies[p.Sequence]++
	}
	if heard := far.Heard(time.Time{}); len(copies) != 5 || heard.Sound() != 10*PacketTime {
		t.Errorf("want two copies of five packets, got %v", copies)
	}
}

func FuzzReadMessage(f *testing.F) {
	f.Add("SIP/2.0 200 OK\r\ni: a\r\nCSeq: 1\r\n INVITE\r\nl: 3\r\n\r\nv=0")
	f.Add("\r\nBYE\r\nContent-Length: -1\r\n\r\n")
	f.Fuzz(func(t *testing.T, raw string) {
		m, err := readMessage(bufio.NewReader(strings.NewReader(raw)))
		if err != nil {
			return
		}
		_, _ = parseStream(m.Body, []Codec{PCMU})
		if again, err := readMessage(bufio.NewReader(strings.NewReader(m.String()))); err == nil && again.Status() != m.Status() {
			t.Errorf("%q came back as %q", m, again)
		}
	})
}

func TestSRTP(t *testing.T) {
	t.Parallel()
	far := open(t, Options{Node: socket(t).LocalAddr().String(), SRTP: true})
	if _, refused := errors.AsType[*Refusal](open(t, Options{Node: far.Addr()}).Dial(patient(t), "100")); !refused {
		t.Error("a call without SRTP was not refused")
	}
	near, start := open(t, Options{Node: far.Addr(), SRTP: true}), time.Now()
	dial(t, near)
	for speaker, listener := range map[*Phone]*Phone{near: far, far: near} {
		must(speaker.Press(patient(t), "42"))(t)
		eventually(t, "the keys arrive", func() bool { return listener.Heard(start).Keys() == "42" })
	}
}
