package negotiate

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/pion/sdp/v3"
)

const (
	plainRTP     = "RTP/AVP"
	secureRTP    = "RTP/SAVP"
	cryptoPrefix = "crypto:"
	maxSections  = 16
)

// A mediaLine is what an answer has to repeat of an m= line.
type mediaLine struct{ kind, protocol, firstFormat string }

// A section is one m= line of a peer's SDP, with the c= and a= lines that apply to it.
type section struct {
	line   mediaLine
	active bool  // it is audio, and not declined
	keys   []key // those that we can use, in the peer's order
	text   string
}

// parse splits SDP into its sections. pion refuses a whole description for what carriers send every
// day: lines that are missing or out of order, a bad o= or b=, a T.38 stream. So it is given only
// the lines that matter, a section at a time, with the session's lines first as defaults.
func parse(description []byte) ([]section, error) {
	var (
		sections []section
		shared   strings.Builder
		bodies   []*strings.Builder
	)
	current := &shared
	for line := range strings.Lines(string(description)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields := strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII })
		switch {
		case key == "m" && len(fields) < 3:
			return nil, errors.New("an m= line of the SDP is incomplete")
		case key == "m" && len(sections) == maxSections:
			return nil, fmt.Errorf("the SDP has more than %d streams", maxSections)
		case key == "m":
			fields = append(fields, "0")[:max(len(fields), 4)] // a declined stream may list no format
			line := mediaLine{fields[0], fields[2], fields[3]}
			sections = append(sections, section{line: line, active: strings.EqualFold(line.kind, "audio") && fields[1] != "0"})
			current = &strings.Builder{}
			bodies = append(bodies, current)
			fmt.Fprintf(current, "m=audio %s %s %s\r\n%s", fields[1], plainRTP, strings.Join(fields[3:], " "), shared.String())
		case key == "c":
			fmt.Fprintf(current, "c=%s\r\n", strings.ToUpper(strings.Join(fields, " ")))
		case key == "a" && len(sections) > 0 && len(value) > len(cryptoPrefix) && strings.EqualFold(value[:len(cryptoPrefix)], cryptoPrefix):
			if k, ok := parseKey(value[len(cryptoPrefix):]); ok {
				last := &sections[len(sections)-1]
				last.keys = append(last.keys, k)
			}
		case key == "a" && len(fields) > 0:
			fmt.Fprintf(current, "a=%s\r\n", strings.ToLower(strings.Join(fields, " ")))
		}
	}
	for i, body := range bodies {
		sections[i].text = body.String()
	}
	return sections, nil
}

func (s section) unmarshal() (*sdp.MediaDescription, error) {
	const preamble = "v=0\r\no=- 0 0 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\n"
	var description sdp.SessionDescription
	if err := description.UnmarshalString(preamble + s.text); err != nil {
		return nil, fmt.Errorf("the SDP is malformed: %w", err)
	}
	return description.MediaDescriptions[0], nil
}
