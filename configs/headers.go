package configs

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"offhook/internal/template"
)

// MaxHeaderBytes bounds a SIP header's value, whether it is sent or becomes a variable.
const MaxHeaderBytes = 1024

var (
	headerName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{1,63}$`) // one letter would be a compact form
	// The headers that route, frame or authenticate a message.
	ownHeaders = regexp.MustCompile(`(?i)^(via|from|to|call-id|cseq|contact|max-forwards|(record-)?route|content-.*|(proxy-)?(authorization|require)|` +
		`accept|replaces|supported|allow|expires|session-expires|min-se|rack|rseq)$`)

	errHeaderName = errors.New("is not the name of a header, such as X-Account-Id")
)

// CheckSentHeader says why a header may not be added to the calls that the node places, if it may not.
func CheckSentHeader(name string) error {
	switch {
	case !headerName.MatchString(name):
		return errHeaderName
	case ownHeaders.MatchString(name):
		return errors.New("is written by the node, and cannot be set")
	}
	return nil
}

func (t *Trunk) checkHeaders(p *Problems) {
	for _, name := range slices.Sorted(maps.Keys(t.HeaderVariables)) {
		switch field := "header_variables." + name; {
		case !headerName.MatchString(name):
			p.Add(field, "%v", errHeaderName)
		case strings.HasSuffix(strings.ToLower(name), "authorization"):
			p.Add(field, "holds credentials, which cannot become a variable")
		case !template.IsVariable(t.HeaderVariables[name]):
			p.Add(field, "must name a variable, with only letters, digits and underscores")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.SendHeaders)) {
		switch field, value, err := "send_headers."+name, t.SendHeaders[name], CheckSentHeader(name); {
		case err != nil:
			p.Add(field, "%v", err)
		case len(value) > MaxHeaderBytes || strings.ContainsFunc(value, unicode.IsControl):
			p.Add(field, "must be one line of at most %d bytes", MaxHeaderBytes)
		case slices.ContainsFunc(template.Names(value), func(name string) bool { return strings.HasPrefix(name, "secrets.") }):
			p.Add(field, "cannot hold a secret, because SIP messages are kept with the call")
		}
	}
}
