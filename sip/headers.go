package sip

import (
	"slices"
	"strings"
	"unicode"

	sipgo "github.com/emiago/sipgo/sip"
)

// compactNames has the short forms that sipgo does not expand.
var compactNames = map[string]string{"supported": "k", "session-expires": "x", "subject": "s", "identity": "y"}

// values returns the value of each header line with a name.
func values(message sipgo.Message, name string) []string {
	headers := message.GetHeaders(name)
	if compact, ok := compactNames[strings.ToLower(name)]; ok {
		headers = append(headers, message.GetHeaders(compact)...)
	}
	var all []string
	for _, header := range headers {
		all = append(all, header.Value())
	}
	return all
}

// listed returns the items of a header that is a list, on one line or several (RFC 3261 §7.3.1).
func listed(message sipgo.Message, name string) []string {
	var items []string
	for _, line := range values(message, name) {
		for line != "" {
			var item string
			item, line = cutItem(line)
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// cutItem cuts a list at the first comma outside quotes and angle brackets.
func cutItem(list string) (item, rest string) {
	var quoted, bracketed bool
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quoted && c == '\\':
			i++
		case c == '"' && !bracketed:
			quoted = !quoted
		case quoted:
		case c == '<' || c == '>':
			bracketed = c == '<'
		case c == ',' && !bracketed:
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

// lists reports whether a list header has a token.
func lists(message sipgo.Message, name, token string) bool {
	return slices.ContainsFunc(listed(message, name), func(item string) bool { return strings.EqualFold(item, token) })
}

// cutParameters splits "value;name=value;flag".
func cutParameters(text string) (string, sipgo.HeaderParams) {
	parts := strings.Split(text, ";")
	var params sipgo.HeaderParams
	for _, part := range parts[1:] {
		name, value, _ := strings.Cut(part, "=")
		params = append(params, sipgo.HeaderKV{K: name, V: value})
	}
	return strings.TrimSpace(parts[0]), params
}

// parameter finds a parameter whatever its case and spacing, which sipgo's Get does not.
func parameter(params sipgo.HeaderParams, name string) (string, bool) {
	for _, param := range params {
		if strings.EqualFold(strings.TrimSpace(param.K), name) {
			return strings.Trim(param.V, " \t\""), true
		}
	}
	return "", false
}

func tagOf(params sipgo.HeaderParams) string {
	tag, _ := parameter(params, "tag")
	return tag
}

// printable drops control characters and broken UTF-8.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar {
			return -1
		}
		return r
	}, text)
}
