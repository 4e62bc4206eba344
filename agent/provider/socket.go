package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"offhook/internal/safely"
)

const (
	dialTimeout     = 5 * time.Second
	heartbeat       = 4 * time.Second // two of them are within Deepgram's 10 s idle limit
	pongTimeout     = 3 * time.Second
	farewellTimeout = time.Second
	maxFrame        = 4 << 20
	framesAhead     = 16
)

// An Endpoint is a provider's WebSocket API.
type Endpoint struct {
	Service
	URL    string
	Header http.Header
	Client *http.Client
	// ErrorHeader names the response header, if any, that says why an upgrade was refused.
	ErrorHeader string
	// KeepAlive, if set, is sent while nothing else is. Farewell, if set, is sent on closing.
	KeepAlive, Farewell string
	// Closed, if set, may give a better error for a close than its code and reason.
	Closed func(code int, reason string) error
}

// A Frame is one WebSocket message.
type Frame struct {
	Binary bool
	Data   []byte
}

// A Socket is a WebSocket that is watched: it ends, with a clear error, when the provider closes
// it or stops answering pings. That also frees a send that is stuck.
type Socket struct {
	Opened time.Time

	endpoint Endpoint
	conn     *websocket.Conn
	frames   chan Frame
	ctx      context.Context
	end      context.CancelCauseFunc
	nextBeat *time.Timer
	// Whether anything was sent or heard since the last heartbeat.
	sent, heard atomic.Bool
}

// Dial opens a socket. It outlives ctx, and must be closed.
func (e Endpoint) Dial(ctx context.Context) (*Socket, error) {
	limited, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, response, err := websocket.Dial(limited, e.URL, &websocket.DialOptions{HTTPClient: e.Client, HTTPHeader: e.Header}) //nolint:bodyclose // Dial owns the body
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case response != nil && response.StatusCode >= http.StatusBadRequest:
		said := response.Header.Get(e.ErrorHeader)
		if said == "" {
			body, _ := io.ReadAll(response.Body) // a copy of its start, in memory
			said = string(body)
		}
		return nil, e.Answered(response.StatusCode, said)
	case limited.Err() != nil:
		return nil, e.Unreachable(fmt.Errorf("no answer in %v", dialTimeout))
	default:
		return nil, e.Unreachable(err)
	}
	conn.SetReadLimit(maxFrame)
	s := &Socket{Opened: time.Now(), endpoint: e, conn: conn, frames: make(chan Frame, framesAhead)}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	go safely.Do(slog.Default(), s.read, s.Fail)
	s.nextBeat = time.AfterFunc(math.MaxInt64, func() { safely.Do(slog.Default(), s.beat, s.Fail) })
	s.nextBeat.Reset(heartbeat) // only now may it read nextBeat
	context.AfterFunc(s.ctx, func() { safely.Do(slog.Default(), s.leave, s.Fail) })
	return s, nil
}

// Service words the failures of the provider at the other end.
func (s *Socket) Service() Service { return s.endpoint.Service }

// Frames delivers what the provider sends. It is closed after the socket has ended.
func (s *Socket) Frames() <-chan Frame { return s.frames }

// Done is closed when the socket has ended.
func (s *Socket) Done() <-chan struct{} { return s.ctx.Done() }

// Err says why the socket ended, and is nil until then.
func (s *Socket) Err() error { return context.Cause(s.ctx) }

// Fail ends the socket for a reason. It does not wait for the network.
func (s *Socket) Fail(err error) { s.end(err) }

// Close ends the socket. It does not wait for the network.
func (s *Socket) Close() { s.end(net.ErrClosed) }

// Send sends a binary frame. A failure ends the socket.
func (s *Socket) Send(data []byte) error { return s.write(websocket.MessageBinary, data) }

// SendJSON sends a text frame. A failure ends the socket.
func (s *Socket) SendJSON(message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		s.end(err)
		return err
	}
	return s.write(websocket.MessageText, data)
}

func (s *Socket) write(kind websocket.MessageType, data []byte) error {
	if s.Err() != nil {
		return s.Err()
	}
	s.sent.Store(true)
	if err := s.conn.Write(context.Background(), kind, data); err != nil {
		// The reader is about to fail too, and knows the provider's reason if it gave one.
		select {
		case <-s.Done():
		case <-time.After(50 * time.Millisecond):
			s.lost(err)
		}
	}
	return s.Err()
}

func (s *Socket) read() {
	defer close(s.frames)
	for {
		frame, err := s.next()
		if err != nil {
			s.lost(err)
			return
		}
		select {
		case s.frames <- frame:
			s.heard.Store(true)
		case <-s.Done():
			return
		}
	}
}

// Growing a buffer for each message would be a sixth of a call's garbage.
var messages = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *Socket) next() (Frame, error) {
	kind, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return Frame{}, err
	}
	message := messages.Get().(*bytes.Buffer)
	defer messages.Put(message)
	message.Reset()
	_, err = message.ReadFrom(reader)
	return Frame{kind == websocket.MessageBinary, bytes.Clone(message.Bytes())}, err
}

func (s *Socket) lost(err error) {
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		if s.endpoint.Closed != nil {
			if known := s.endpoint.Closed(int(closed.Code), closed.Reason); known != nil {
				s.end(known)
				return
			}
		}
		reason := strings.TrimSpace(fmt.Sprintf("code %d %s", int(closed.Code), s.endpoint.Quote(closed.Reason)))
		s.end(s.endpoint.Failed("closed the connection (" + reason + ")"))
		return
	}
	s.end(s.endpoint.Failed("lost the connection (" + s.endpoint.Quote(err.Error()) + ")"))
}

// beat runs on a timer, since a goroutine that waited for each socket would slow every collection.
func (s *Socket) beat() {
	if s.Err() != nil {
		return
	}
	s.nextBeat.Reset(heartbeat)
	if !s.sent.Swap(false) {
		s.say(s.endpoint.KeepAlive, pongTimeout)
	}
	if !s.alive() {
		s.end(s.endpoint.Failed("stopped answering"))
	}
}

func (s *Socket) leave() {
	defer s.conn.CloseNow() //nolint:errcheck // the socket has ended already
	s.nextBeat.Stop()
	s.say(s.endpoint.Farewell, farewellTimeout)
}

func (s *Socket) say(message string, timeout time.Duration) {
	if message == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_ = s.conn.Write(ctx, websocket.MessageText, []byte(message)) // the reader reports a failure
}

// alive pings a provider that has been quiet. A pong cannot be read while frames are left waiting.
func (s *Socket) alive() bool {
	active := func() bool { return s.heard.Swap(false) || len(s.frames) == cap(s.frames) }
	if active() {
		return true
	}
	ctx, cancel := context.WithTimeout(s.ctx, pongTimeout)
	defer cancel()
	return s.conn.Ping(ctx) == nil || active()
}
