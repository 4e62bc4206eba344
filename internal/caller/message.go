package caller

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"
)

const maxMessage = 1 << 16

// A Message is a SIP request or response, kept as text so that a script can send what carriers send.
type Message struct {
	Start   string   // the request line or status line
	Headers []string // "Name: value", less Content-Length
	Body    string
}

// The compact header names of RFC 3261 §7.3.3 that a phone needs.
var longNames = map[string]string{"v": "via", "f": "from", "t": "to", "i": "call-id", "m": "contact", "c": "content-type", "l": "content-length"}

func splitHeader(line string) (name, value string) {
	name, value, _ = strings.Cut(line, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	return cmp.Or(longNames[name], name), strings.TrimSpace(value)
}

func readMessage(r *bufio.Reader) (*Message, error) {
	lines := textproto.NewReader(r)
	var m Message
	var err error
	for m.Start == "" { // empty lines between messages are keep-alives
		if m.Start, err = lines.ReadLine(); err != nil {
			return nil, err
		}
	}
	length := 0
	for {
		line, err := lines.ReadContinuedLine()
		if err != nil {
			return nil, err
		}
		if line == "" {
			break
		}
		if name, value := splitHeader(line); name != "content-length" {
			m.Headers = append(m.Headers, line)
		} else if length, err = strconv.Atoi(value); err != nil || length < 0 || length > maxMessage {
			return nil, fmt.Errorf("a SIP message has a Content-Length of %q", value)
		}
	}
	body := make([]byte, length)
	_, err = io.ReadFull(r, body)
	m.Body = string(body)
	return &m, err
}

// Values returns the value of every header with a name.
func (m *Message) Values(name string) (values []string) {
	for _, line := range m.Headers {
		if key, value := splitHeader(line); strings.EqualFold(key, name) {
			values = append(values, value)
		}
	}
	return values
}

// Get returns the first value of a header, or "".
func (m *Message) Get(name string) string { return append(m.Values(name), "")[0] }

// Status returns a response's code, or 0 for a request.
func (m *Message) Status() int {
	version, rest, _ := strings.Cut(m.Start, " ")
	if version != "SIP/2.0" {
		return 0
	}
	code, _, _ := strings.Cut(rest, " ")
	status, _ := strconv.Atoi(code)
	return status
}

// Method returns the method of a request, or of the request that a response answers.
func (m *Message) Method() string {
	_, method, _ := strings.Cut(m.Get("CSeq"), " ")
	return strings.TrimSpace(method)
}

// String returns the message as it is sent. A body is SDP unless a header says otherwise.
func (m *Message) String() string {
	head := m.Start + "\r\n" + strings.Join(m.Headers, "\r\n")
	if m.Body != "" && m.Get("Content-Type") == "" {
		head += "\r\nContent-Type: application/sdp"
	}
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", head, len(m.Body), m.Body)
}

// check refuses text that would add lines to the message.
func (m *Message) check() error {
	for _, line := range append([]string{m.Start}, m.Headers...) {
		if strings.ContainsAny(line, "\r\n") {
			return fmt.Errorf("a SIP header cannot hold a line break: %q", line)
		}
	}
	return nil
}

// transaction is the same for a request, its repeats and its responses.
func (m *Message) transaction() string { return m.Get("Call-ID") + " " + m.Get("CSeq") }

// sibling returns the ACK or CANCEL that goes with an INVITE (RFC 3261 §9.1, §17.1.1.3).
func (m *Message) sibling(method, uri, via, to string) *Message {
	number, _, _ := strings.Cut(m.Get("CSeq"), " ")
	return &Message{Start: method + " " + uri + " SIP/2.0", Headers: []string{
		"Via: " + via, "Max-Forwards: 70", "From: " + m.Get("From"), "To: " + to,
		"Call-ID: " + m.Get("Call-ID"), "CSeq: " + number + " " + method,
	}}
}

// uriOf returns the URI in a From, To or Contact value.
func uriOf(value string) string {
	if _, rest, ok := strings.Cut(value, "<"); ok {
		uri, _, _ := strings.Cut(rest, ">")
		return uri
	}
	uri, _, _ := strings.Cut(value, ";")
	return uri
}
