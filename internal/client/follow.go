package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/tmaxmax/go-sse"

	"offhook/internal/record"
)

const largestEvent = 16 << 20

// A CallEvent is a change of a call's status, or an entry of its timeline.
type CallEvent struct {
	Event string              `json:"event"` // status, entry or ended
	Call  *record.CallSummary `json:"call,omitempty"`
	Entry *record.Entry       `json:"entry,omitempty"`
}

// Follow hands on a call's events from its start, and returns the call once it has ended.
func (c *Client) Follow(ctx context.Context, id string, each func(CallEvent) error) (*record.CallSummary, error) {
	response, err := c.send(ctx, http.MethodGet, "/v1/calls/"+url.PathEscape(id)+"/events", nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	broke := io.ErrUnexpectedEOF
	for sent, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: largestEvent}) {
		if err != nil {
			broke = err
			break
		}
		event := CallEvent{Event: sent.Type}
		switch sent.Type {
		case "error":
			return nil, parseProblem(http.StatusInternalServerError, []byte(sent.Data))
		case "entry":
			err = json.Unmarshal([]byte(sent.Data), &event.Entry)
		case "status", "ended":
			err = json.Unmarshal([]byte(sent.Data), &event.Call)
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s did not answer as a node does: %w", c.baseURL, err)
		}
		if err := each(event); err != nil || sent.Type == "ended" {
			return event.Call, err
		}
	}
	return nil, fmt.Errorf("the events stopped before the call ended; `offhook calls follow %s` starts again: %w", id, broke)
}
