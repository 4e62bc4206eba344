package voicemail

import "regexp"

var (
	// What only a machine says, in English, Spanish, French, German, Italian and Portuguese.
	machineWords = regexp.MustCompile(`(?i)\b(after|at|following) the (tone|beep)\b|\bforwarded to (an automat\w+ voice|voice ?mail)|` +
		`\breached the (voice ?mail|mailbox)|\bmailbox (is full|has not been set up)|` +
		`después (del tono|de (oír )?la señal)|après le (bip|signal sonore)|nach dem (signal|piep)?ton\b|dopo il segnale acustico|após o sinal`)
	// A recorded greeting tells the caller to leave a message. A person offers to take one.
	messageOrder = regexp.MustCompile(`(?i)(^|[.,!] |\b(please|so|just) )(leave|record) (me |us )?(a|your) (\w+ )?(message|name)\b`)
	messageOffer = regexp.MustCompile(`(?i)\?|\b(would you|do you|you can|you could|shall i|can i|may i|with me)\b`)
	hintWords    = regexp.MustCompile(`(?i)\b(voice ?mail|mailbox|message|not available|unavailable|you('ve| have) reached|(take|answer) your call|(come|get) to the phone)\b`)
)

// Announces reports words that are a machine's even after a conversation has begun.
func Announces(text string) bool { return machineWords.MatchString(text) }

// invites reports words that are a machine's when they are the first on a call.
func invites(text string) bool {
	return Announces(text) || messageOrder.MatchString(text) && !messageOffer.MatchString(text)
}

// hints reports words that make a beep worth waiting for.
func hints(text string) bool { return hintWords.MatchString(text) }
