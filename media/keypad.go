package media

import (
	"slices"

	"github.com/pion/rtp"
)

const keys = "0123456789*#ABCD" // by event code (RFC 4733 §3.2)

// A keypad turns the many packets of a telephone event into one key.
type keypad struct {
	recent [4]event // several, because a late packet may follow the next key's first
	count  int
}

type event struct {
	ssrc, timestamp uint32
	key             rune
}

// press returns the key if this is the first packet seen of its event.
func (k *keypad) press(h *rtp.Header, payload []byte) (key rune, ok bool) {
	if len(payload) < 4 || int(payload[0]) >= len(keys) {
		return 0, false
	}
	e := event{h.SSRC, h.Timestamp, rune(keys[payload[0]])}
	if slices.Contains(k.recent[:], e) {
		return 0, false
	}
	// A key held longer than the duration field can count goes on in a new segment (§2.5.1.3).
	continued := slices.Contains(k.recent[:], event{e.ssrc, e.timestamp - 0xFFFF, e.key})
	k.recent[k.count%len(k.recent)] = e
	k.count++
	return e.key, !continued
}
