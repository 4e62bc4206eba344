package negotiate

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pion/sdp/v3"

	"offhook/media"
)

const head = "v=0|o=- 1 1 IN IP4 198.51.100.7|s=-|c=IN IP4 198.51.100.7|t=0 0|"

func lines(text string) []byte { return []byte(strings.ReplaceAll(text, "|", "\r\n")) }

func fresh(codecs ...media.Codec) Session {
	return NewSession(7, codecs).At(netip.MustParseAddrPort("192.0.2.1:20000"))
}

func answer(t *testing.T, s Session, offer string) Session {
	t.Helper()
	s, err := s.Answer(lines(offer))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func says(t *testing.T, s Session, text string) {
	t.Helper()
	if !strings.Contains(string(s.Description()), string(lines(text))) {
		t.Errorf("%q is not in:\n%s", text, s.Description())
	}
}

var answers = map[string]struct {
	offer, says string
	differs     func(*media.Stream) // from PCMU both ways, at 20 ms, without events
}{
	"no rtpmap": {head + "m=audio 4000 RTP/AVP 18 0 8|", "RTP/AVP 0|a=rtpmap:0 PCMU/8000|a=ptime:20|a=sendrecv|", func(*media.Stream) {}},
	"events first, at two rates": {head + "m=audio 4000 RTP/AVP 97 96 8|a=rtpmap:97 telephone-event/48000|a=rtpmap:96 TELEPHONE-EVENT/8000|", "RTP/AVP 8 96|",
		func(s *media.Stream) { s.Codec, s.PayloadType, s.EventType = media.PCMA, 8, 96 }},
	"dynamic G.711": {head + "m=audio 4000 RTP/AVP 99 98|a=rtpmap:99 PCMU/16000|a=rtpmap:98 pcmu/8000/1|", "a=rtpmap:98 PCMU/8000",
		func(s *media.Stream) { s.PayloadType = 98 }},
	"ptime":          {head + "m=audio 4000 RTP/AVP 0|a=ptime:30.0|", "", func(s *media.Stream) { s.PacketTime = 30 * time.Millisecond }},
	"maxptime":       {head + "m=audio 4000 RTP/AVP 0|a=maxptime:40|a=ptime:500|", "", func(s *media.Stream) { s.PacketTime = 40 * time.Millisecond }},
	"tiny ptime":     {head + "m=audio 4000 RTP/AVP 0|a=ptime:1|", "", func(s *media.Stream) { s.PacketTime = 10 * time.Millisecond }},
	"sendonly":       {head + "m=audio 4000 RTP/AVP 0|a=sendonly|", "a=recvonly", func(s *media.Stream) { s.Send = false }},
	"recvonly":       {head + "a=inactive|m=audio 4000 RTP/AVP 0|a=recvonly|", "a=sendonly", func(s *media.Stream) { s.Receive = false }},
	"session's hold": {head + "a=inactive|m=audio 4000 RTP/AVP 0|", "a=inactive", func(s *media.Stream) { s.Send, s.Receive = false, false }},
	"hold by zeros": {head + "m=audio 4000 RTP/AVP 0|c=IN IP4 0.0.0.0|", "a=recvonly",
		func(s *media.Stream) { s.Send, s.Remote = false, netip.MustParseAddrPort("0.0.0.0:4000") }},
	"IPv6": {head + "m=audio 4000 RTP/AVP 0|a=sendrecv|c=IN IP6 2001:db8::7|", "",
		func(s *media.Stream) { s.Remote = netip.MustParseAddrPort("[2001:db8::7]:4000") }},
	"other streams": {head + "m=video 5000 RTP/AVP 96 97|a=inactive|m=audio 4002 RTP/SAVP 0|m=audio 4000 RTP/AVP 0|m=image 6000 udptl t38|m=audio 4004 RTP/AVP 8|",
		"m=video 0 RTP/AVP 96|m=audio 0 RTP/SAVP 0|m=audio 20000 RTP/AVP 0|a=rtpmap:0 PCMU/8000|a=ptime:20|a=sendrecv|m=image 0 udptl t38|m=audio 0 RTP/AVP 8|",
		func(*media.Stream) {}},
	"sloppy": {"\nv=0\no=a b c\nb=junk\na=tool:x\nc=IN  IP4 198.51.100.7 \n\nm=audio  4000 RTP/AVP 0 x \na=\na=rtpmap\nx=y\na=ptime:soon\x00", "", func(*media.Stream) {}},
}

func TestAnswer(t *testing.T) {
	for name, c := range answers {
		t.Run(name, func(t *testing.T) {
			want := media.Stream{Codec: media.PCMU, PacketTime: 20 * time.Millisecond, Remote: netip.MustParseAddrPort("198.51.100.7:4000"), Send: true, Receive: true}
			c.differs(&want)
			s := answer(t, fresh(), c.offer)
			if s.Stream() != want {
				t.Errorf("got %+v\nwant %+v", s.Stream(), want)
			}
			says(t, s, c.says)
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for offer, cause := range map[string]string{
		head + "m=audio 4000 RTP/AVP 18 101|a=rtpmap:101 telephone-event/8000|": "use PCMU or PCMA",
		head + "m=audio 4000 RTP/SAVP 0|":                                       "needs an a=crypto",
		head + "m=audio 0 RTP/AVP 0|m=image 6000 udptl t38|":                    "no audio",
		head + "m=audio 70000 RTP/AVP 0|":                                       "malformed",
		head + "m=audio 4000 RTP/AVP 0|c=IN IP4 224.0.0.1|":                     "unicast",
		head + strings.Repeat("m=audio 4000 RTP/AVP 0|", 17):                    "more than 16",
		"m=audio 4000 RTP/AVP 0|":                                               "no c=",
		"m=audio|":                                                              "incomplete",
	} {
		if _, err := fresh().Answer(lines(offer)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", offer, err, cause)
		}
	}
}

func TestVersionRisesOnlyWithAChange(t *testing.T) {
	s := answer(t, fresh(), head+"m=audio 4000 RTP/AVP 8|")
	says(t, s, "o=offhook 7 1 ")
	s = answer(t, s, head+"m=audio 4002 RTP/AVP 0 8|") // and the codec in use stays
	says(t, s, "o=offhook 7 1 ")
	s = answer(t, s, head+"m=audio 4002 RTP/AVP 8|a=sendonly|")
	says(t, s, "o=offhook 7 2 ")
	says(t, s.Offer(), "o=offhook 7 3 ")
	says(t, s.Offer().Offer(), "o=offhook 7 3 ")
}

func TestLaterOfferKeepsStreamsAndPayloadTypes(t *testing.T) {
	s := answer(t, fresh(), head+"m=video 5000 RTP/AVP 31|m=audio 4000 RTP/AVP 8 96|a=rtpmap:96 telephone-event/8000|a=inactive|").Offer()
	says(t, s, "m=video 0 RTP/AVP 31|m=audio 20000 RTP/AVP 8 0 9 111 96 101|")
	says(t, s, "a=sendrecv")
	s, err := s.Accept(lines(head + "m=video 0 RTP/AVP 31|m=audio 4002 RTP/AVP 0 100|a=rtpmap:100 telephone-event/8000|"))
	if got := s.Stream(); err != nil || got.Codec != media.PCMU || got.EventType != 96 || !got.Send {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyAllowedCodecsAreUsed(t *testing.T) {
	says(t, answer(t, fresh(media.PCMA), head+"m=audio 4000 RTP/AVP 0 8|"), "RTP/AVP 8|")
	offered := fresh(media.PCMA).Offer()
	says(t, offered, "RTP/AVP 8 101|")
	if _, err := offered.Accept(lines(head + "m=audio 4000 RTP/AVP 0|")); err == nil {
		t.Error("an answer with a codec that was not offered was accepted")
	}
}

// FuzzAnswer checks that whatever we agree to can be played, and that our answer says the same.
func FuzzAnswer(f *testing.F) {
	for _, c := range answers {
		f.Add(lines(c.offer))
	}
	f.Fuzz(func(t *testing.T, offer []byte) {
		_, _ = fresh().Offer().Accept(offer)
		s, err := fresh().Answer(offer)
		if err != nil {
			return
		}
		ours := s.Stream()
		if ours.Codec.ClockRate() == 0 || ours.Remote.Port() == 0 || ours.PacketTime < packetTimeStep || ours.PacketTime > maxPacketTime {
			t.Fatalf("unplayable: %+v", ours)
		}
		peer, err := fresh().Offer().Accept(s.Description())
		theirs := peer.Stream()
		if err != nil || theirs.Codec != ours.Codec || theirs.PayloadType != ours.PayloadType || theirs.Send != ours.Receive || theirs.Receive != ours.Send {
			t.Fatalf("we have %+v, but the peer reads %+v, %v in:\n%s", ours, theirs, err, s.Description())
		}
	})
}

func TestDescriptionPassesAStrictParser(t *testing.T) {
	s := NewSession(7, nil).Offer().At(netip.MustParseAddrPort("[2001:db8::1]:20000"))
	says(t, s, "c=IN IP6 2001:db8::1|")
	if err := new(sdp.SessionDescription).Unmarshal(s.Description()); err != nil {
		t.Error(err)
	}
}
