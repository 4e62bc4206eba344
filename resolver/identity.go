// Package resolver works out who is calling and what their call starts with. It does no I/O:
// records go in, and messages come out.
package resolver

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/phone"
	"offhook/internal/record"
)

// A CallerID is what a carrier says about a caller.
type CallerID struct {
	From, Asserted string // the user parts of From and P-Asserted-Identity
	Withheld       bool   // the caller asked for privacy
	Failed         bool   // the carrier found the number to be forged
	Forwarders     []string
}

// A Caller is the far party of a phone call.
type Caller struct {
	Number   string          // E.164, an extension or a user name; empty when it is withheld
	Identity record.Identity // zero for a stranger
}

// Identify works out who is on the line to a number. owns reports whether a number is the tenant's.
func Identify(id CallerID, trunk *configs.Trunk, number *configs.Number, owns func(e164 string) bool) Caller {
	raw := id.From
	if trunk.TrustAsserted {
		raw = cmp.Or(id.Asserted, id.From)
	}
	// A parameter such as cpc=unknown says nothing of privacy.
	if from, _, _ := strings.Cut(id.From, ";"); id.Withheld || withheldWord.MatchString(from) {
		return Caller{}
	}
	region := cmp.Or(trunk.Region, phone.Region(number.ID))
	name, form := spelling(raw, region)
	caller := Caller{Number: name}
	forwarded := slices.ContainsFunc(id.Forwarders, func(by string) bool {
		by, _ = spelling(by, region)
		return by == name
	})
	shared := forwarded || owns(name) || slices.ContainsFunc(number.SharedCallerIDs, func(id string) bool { return strings.EqualFold(id, name) })
	switch {
	case id.Failed || shared:
	case form == public:
		caller.Identity = record.Identity{OurNumber: number.ID, TheirNumber: name}
	case form == extension, form == userName && trunk.NamedCallers:
		caller.Identity = record.Identity{OurNumber: number.ID, TheirNumber: name, TrunkID: trunk.ID}
	}
	return caller
}

type numberForm int

const (
	unusable numberForm = iota
	public
	extension
	userName
)

var (
	withheldWord = regexp.MustCompile(`(?i)anonym|an[oó]nim|withheld|restrict|privat|priv[eé]|unknown|unavail|block|hidden|suppress|` +
		`masqu|inconnu|unbekannt|desconoc|sconosciut|onbekend|ocult|payphone|out.?of.?area|no.?(caller|number|cli|id)|^(asterisk|freeswitch|null|none|n/?a)$`)
	plainName = regexp.MustCompile(`^[\w.+-]{1,64}$`)

	// ANONYMOUS, RESTRICTED, BLOCKED, UNKNOWN, UNAVAILABLE and PRIVATE, as a keypad spells them.
	keypadWords = []string{"266696687", "7378742833", "2562533", "8656696", "86282452253", "7748283"}
)

// spelling returns the one way in which a caller ID is written, and what kind it is.
func spelling(raw, region string) (string, numberForm) {
	digits, ok := phone.Digits(raw)
	if !ok {
		if raw = strings.TrimSpace(raw); plainName.MatchString(raw) && !withheldWord.MatchString(raw) {
			return raw, userName
		}
		return "", unusable
	}
	bare := strings.TrimPrefix(digits, "+")
	if len(digits) <= phone.MaxExtension && bare == digits && strings.Trim(bare, "0") != "" {
		return digits, extension
	}
	e164, ok := phone.E164(digits, region)
	switch {
	case isDummy(bare) || ok && isDummy(phone.National(e164)):
		return "", unusable
	case ok:
		return e164, public
	}
	return digits[:min(len(digits), 32)], unusable
}

// isDummy reports the numbers that carriers send in place of one they do not have.
func isDummy(digits string) bool {
	return digits == "" || strings.Trim(digits, digits[:1]) == "" || strings.HasSuffix(digits, "0000000") ||
		strings.Contains("01234567890", digits) || strings.Contains("9876543210", digits) ||
		slices.Contains(keypadWords, digits) || slices.Contains(keypadWords, strings.TrimPrefix(digits, "1"))
}

// NewContact returns the contact that has an identity. Its id follows from the identity and the
// tenant's salt, so a call needs no read to know it, and two nodes agree. A stranger's is random.
func NewContact(tenant, salt string, identity record.Identity) record.Contact {
	contact := record.Contact{Tenant: tenant, Identity: identity, SingleUse: identity == record.Identity{}}
	if contact.SingleUse {
		contact.ID = record.NewID("contact")
		return contact
	}
	mac := hmac.New(sha256.New, []byte(salt))
	fmt.Fprintf(mac, "%q %q %q %q", identity.OurNumber, identity.TheirNumber, identity.TrunkID, identity.Key)
	contact.ID = "contact_" + hex.EncodeToString(mac.Sum(nil)[:16])
	return contact
}

// ConversationID returns the conversation that a call belongs to under a context mode.
func ConversationID(mode, contactID, callID string) string {
	owner := callID
	if mode == configs.Transcript {
		owner = contactID
	}
	_, suffix, _ := strings.Cut(owner, "_")
	return "conv_" + suffix
}
