package template

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var dnsLabel = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?$`)

// urlParts is a URL template cut at its own delimiters, none of which a placeholder can hold.
type urlParts struct{ scheme, host, path, query string }

func splitURL(template string) (parts urlParts, err error) {
	template, _, _ = strings.Cut(template, "#")
	scheme, rest, _ := strings.Cut(template, "://")
	if parts.scheme = strings.ToLower(scheme); parts.scheme != "http" && parts.scheme != "https" {
		return parts, errors.New("must start with http:// or https://")
	}
	rest, parts.query, _ = strings.Cut(rest, "?")
	if parts.host = rest; strings.Contains(rest, "/") {
		parts.host, parts.path = rest[:strings.Index(rest, "/")], rest[strings.Index(rest, "/"):]
	}
	if strings.Contains(parts.host, "@") {
		return parts, errors.New("must not hold a user name or password; send them in a header")
	}
	// A value at the end of the host would choose the top-level domain or the port.
	if last := strings.LastIndex(parts.host, "}}"); last >= 0 && !strings.Contains(parts.host[last:], ".") {
		return parts, errors.New("a placeholder in the host must be followed by a domain, as in https://{{branch}}.example.com; put a / before one that belongs to the path")
	}
	return parts, nil
}

// CheckURL says why a template can never make a URL, or returns nil.
func CheckURL(template string) error {
	_, err := URL(template, func(string) (string, bool) { return "x", true })
	return err
}

// URL renders an HTTP URL. No value can change its scheme, or add a label, a path segment or a
// parameter. An error names the placeholder and never its value.
func URL(template string, lookup Lookup) (*url.URL, error) {
	parts, err := splitURL(template)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	out.WriteString(parts.scheme + "://")
	for p := range pieces(parts.host) {
		value, _ := p.value(lookup)
		if p.name != "" && !dnsLabel.MatchString(value) {
			return nil, fmt.Errorf("%s in the host is not one DNS label", p.text)
		}
		out.WriteString(value)
	}
	for _, segment := range strings.Split(parts.path, "/")[1:] {
		rendered := escaped(segment, lookup, url.PathEscape)
		if names := Names(segment); len(names) > 0 && strings.Trim(rendered, ".") == "" && len(rendered) <= len("..") {
			return nil, fmt.Errorf("{{%s}} would make a path segment that is empty or only dots", names[0])
		}
		out.WriteString("/" + rendered)
	}
	if parts.query != "" {
		out.WriteString("?" + escaped(parts.query, lookup, url.QueryEscape))
	}
	parsed, err := url.Parse(out.String())
	if err != nil || parsed.Hostname() == "" {
		return nil, errors.New("is not a valid URL")
	}
	return parsed, nil
}

func escaped(template string, lookup Lookup, escape func(string) string) string {
	var out strings.Builder
	for p := range pieces(template) {
		if value, _ := p.value(lookup); p.name != "" {
			out.WriteString(escape(value))
			continue
		}
		// net/url drops all our escaping from a path that has one character left to escape.
		for i := range len(p.text) {
			if c := p.text[i]; isWordByte(c) || strings.IndexByte("-.~!$&'()*+,;=:@%/?[]", c) >= 0 {
				out.WriteByte(c)
			} else {
				fmt.Fprintf(&out, "%%%02X", c)
			}
		}
	}
	return out.String()
}
