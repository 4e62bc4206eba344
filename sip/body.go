package sip

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

const (
	sdpType        = "application/sdp"
	acceptedBodies = sdpType + ", multipart/mixed"
	maxNesting     = 3
)

// descriptionIn returns a message's SDP, or nil if it has none. Other parts of a multipart body
// are skipped (RFC 5621): gateways attach ISUP and locations that a call can do without, and
// often do not mark them as optional.
func descriptionIn(message sipgo.Message) ([]byte, *refusal) {
	body := message.Body()
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, nil
	}
	description, understood := findSDP(contentType(message), body, maxNesting)
	if !understood {
		return nil, unsupportedBody()
	}
	return description, nil
}

func findSDP(contentType string, body []byte, depth int) (description []byte, understood bool) {
	kind, params, _ := mime.ParseMediaType(contentType) // the type comes back even if a parameter is bad
	if kind == sdpType {
		return body, true
	}
	if !strings.HasPrefix(kind, "multipart/") || depth == 0 {
		return nil, false
	}
	parts := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return nil, err == io.EOF // a wrapped EOF means that the body was cut short
		}
		content, _ := io.ReadAll(part) // some gateways leave out the closing boundary
		if description, _ := findSDP(part.Header.Get("Content-Type"), content, depth-1); description != nil {
			return description, true
		}
	}
}

func contentType(message sipgo.Message) string {
	if types := values(message, "Content-Type"); len(types) > 0 {
		return types[0]
	}
	return ""
}

func unsupportedBody() *refusal {
	return &refusal{status: sipgo.StatusUnsupportedMediaType, headers: []sipgo.Header{sipgo.NewHeader("Accept", acceptedBodies)}}
}

func attach(message sipgo.Message, description []byte) {
	message.AppendHeader(sipgo.NewHeader("Content-Type", sdpType))
	message.SetBody(description)
}
