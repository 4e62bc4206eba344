package audio

// A Line is the agent's view of the far party: something to listen to and to play to.
type Line interface {
	// Format is that of the audio both ways. It stays the same for the whole call.
	Format() Format
	// Listen sends all that is heard from now on to ear, or to nobody if it is nil.
	Listen(ear Ear)
	// Play makes track the one that is played, from where it was left. Nil plays silence.
	Play(track *Track)
}

// An Ear receives what the far party does. Its methods are called one at a time, on the clock
// that all calls share, so they must return at once.
type Ear interface {
	// Hear gets the audio in order and in real time, with losses concealed and silence filled
	// in. The frame is valid only during the call.
	Hear(frame []byte)
	// Voice reports a change, just after the frame that showed it has been heard.
	Voice(change Voice)
	// Key reports a key, once for each press.
	Key(key rune)
	// Hold reports that the far party has put the call on hold, when only silence is heard and
	// nothing is played, or has resumed it. The two alternate, starting with true.
	Hold(held bool)
}

// Voice is a change in whether the far party is speaking. The two values alternate.
type Voice uint8

const (
	// VoiceOn is speech. Noise, and the echo of what was played, are not.
	VoiceOn Voice = iota + 1
	// VoiceOff is the first sign of silence, about 60 ms in. It may be only a gap between words.
	VoiceOff
)
