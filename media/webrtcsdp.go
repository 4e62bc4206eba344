package media

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"
)

const (
	maxOfferSize     = 64 << 10
	maxOfferSections = 8
)

// ErrBadOffer is wrapped by the errors that are the fault of a browser's offer or fragment.
var ErrBadOffer = errors.New("bad WebRTC offer")

// Lines of SDP (RFC 8839 §5).
var (
	ufragLine      = regexp.MustCompile(`(?m)^a=ice-ufrag:([^\r\n]*)`)
	passwordLine   = regexp.MustCompile(`(?m)^a=ice-pwd:([^\r\n]*)`)
	candidateLine  = regexp.MustCompile(`(?m)^a=(candidate:|end-of-candidates).*\n?`)
	fragmentLine   = regexp.MustCompile(`(?m)^(m=|a=(ice-|group:|mid:|candidate:|end-of-candidates)).*\n?`)
	iceCredentials = regexp.MustCompile(`^[A-Za-z0-9+/]{4,256}:[A-Za-z0-9+/]{22,256}$`)
)

func checkOffer(offer string) error {
	if len(offer) > maxOfferSize {
		return fmt.Errorf("%w: it is over %d bytes", ErrBadOffer, maxOfferSize)
	}
	var session sdp.SessionDescription
	if err := session.UnmarshalString(offer); err != nil {
		return fmt.Errorf("%w: it is not SDP: %w", ErrBadOffer, err)
	}
	sections := session.MediaDescriptions
	if len(sections) > maxOfferSections {
		return fmt.Errorf("%w: it has over %d media sections", ErrBadOffer, maxOfferSections)
	}
	first := slices.IndexFunc(sections, func(m *sdp.MediaDescription) bool { return m.MediaName.Media == "audio" })
	if first < 0 {
		return fmt.Errorf("%w: it has no audio; add the microphone's track before making it", ErrBadOffer)
	}
	hasOpus := false
	for _, a := range sections[first].Attributes {
		switch a.Key {
		case "sendonly", "recvonly", "inactive":
			return fmt.Errorf("%w: its audio is %s; offer sendrecv", ErrBadOffer, a.Key)
		case "rtpmap":
			hasOpus = hasOpus || strings.HasSuffix(strings.ToLower(a.Value), " opus/48000/2")
		}
	}
	if !hasOpus {
		return fmt.Errorf("%w: its audio has no Opus, which is the one codec for browser calls", ErrBadOffer)
	}
	return nil
}

// negotiate answers the first offer, or one that restarts ICE.
func (l *WebRTCLeg) negotiate(offer string) (string, error) {
	// A lite agent learns the browser's addresses from its checks (RFC 8445 §7.3.1.3).
	offer = candidateLine.ReplaceAllString(offer, "")
	if err := l.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer}); err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadOffer, err)
	}
	answer, err := l.peer.CreateAnswer(nil)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadOffer, err)
	}
	gathered := webrtc.GatheringCompletePromise(l.peer)
	if err := l.peer.SetLocalDescription(answer); err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadOffer, err)
	}
	select {
	case <-gathered:
		l.offer = offer
		return l.peer.LocalDescription().SDP, nil
	case <-l.Done():
		return "", net.ErrClosed
	}
}

// Patch takes a fragment of SDP that trickles candidates or restarts ICE (RFC 9725 §4.3). Only a
// restart has an answer, which is a fragment with the node's new credentials and its candidates.
func (l *WebRTCLeg) Patch(fragment string) (answer string, err error) {
	l.negotiating.Lock()
	defer l.negotiating.Unlock()
	if l.over() {
		return "", net.ErrClosed
	}
	if len(fragment) > maxOfferSize || !fragmentLine.MatchString(fragment) {
		return "", fmt.Errorf("%w: send ICE credentials or candidates as SDP lines, in up to %d bytes", ErrBadOffer, maxOfferSize)
	}
	ufrag, password := lineValue(ufragLine, fragment), lineValue(passwordLine, fragment)
	if ufrag == "" || ufrag == lineValue(ufragLine, l.offer) {
		return "", nil
	}
	if !iceCredentials.MatchString(ufrag + ":" + password) {
		return "", fmt.Errorf("%w: an ICE restart needs a valid ice-ufrag and ice-pwd", ErrBadOffer)
	}
	offer := ufragLine.ReplaceAllLiteralString(l.offer, "a=ice-ufrag:"+ufrag)
	if answer, err = l.negotiate(passwordLine.ReplaceAllLiteralString(offer, "a=ice-pwd:"+password)); err != nil {
		return "", err
	}
	return strings.Join(fragmentLine.FindAllString(answer, -1), ""), nil
}

func lineValue(line *regexp.Regexp, description string) string {
	if match := line.FindStringSubmatch(description); match != nil {
		return match[1]
	}
	return ""
}
