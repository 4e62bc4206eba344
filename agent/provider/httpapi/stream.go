package httpapi

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/tmaxmax/go-sse"
)

const (
	maxEvent = 1 << 20
	// drainTimeout is how long a finished stream may take to end, which frees its connection.
	drainTimeout = 100 * time.Millisecond
)

// Progress says how far a streamed reply has come.
type Progress uint8

// The stages of a reply.
const (
	Unfinished Progress = iota
	Whole               // it is usable if the stream ends here, though more may come
	Ended               // nothing more will come
)

// Stream posts a request as JSON and gives the data of each server-sent event to read.
func (c *Client) Stream(ctx context.Context, path string, request any, read func(data []byte) (Progress, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := c.PostJSON(ctx, path, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	progress, broke := Unfinished, io.ErrUnexpectedEOF
	for event, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: maxEvent}) {
		if err != nil {
			broke = err
			break
		}
		data := bytes.TrimSpace([]byte(event.Data))
		if event.Type == "error" {
			return c.Reported(http.StatusOK, data)
		}
		if len(data) == 0 {
			continue
		}
		reached, err := read(data)
		if err != nil {
			return err
		}
		if progress = max(progress, reached); progress == Ended {
			break
		}
	}
	if progress == Unfinished {
		return c.BrokeOff(ctx, broke)
	}
	defer time.AfterFunc(drainTimeout, cancel).Stop()
	c.drain(response.Body)
	return nil
}
