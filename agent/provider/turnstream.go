package provider

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"offhook/internal/audio"
)

// MuteTimeout is how long speech may go without any result, even an empty one.
const MuteTimeout = 5 * time.Second

const (
	// settleAnyway is how long after a pause a provider has to say something about it.
	settleAnyway = 700 * time.Millisecond
	// catchUp is the pace, against real time, at which a provider is trusted to hear a replay.
	catchUp = 1.25
)

// A TurnProtocol describes a WebSocket recogniser that finds the ends of turns itself, and sends
// the whole of its turn each time. Pauses are left to it: ending its turn at each would take away
// the context that it judges by.
type TurnProtocol struct {
	Endpoint Endpoint
	// Frames cuts audio into frames, and may hold some back.
	Frames func(data []byte) [][]byte
	// Read returns the report in a message, if it holds one.
	Read func(message []byte) (*TurnReport, error)
	// Force is the message that ends the provider's turn.
	Force json.RawMessage
	// Windowed says that reports come during silence too, and tell how much audio they cover.
	Windowed bool
	// SureSpeech is how much speech is sure to draw a report.
	SureSpeech time.Duration
}

// Listen opens a stream. It waits for the handshake.
func (p TurnProtocol) Listen(ctx context.Context, format audio.Format) (Recognition, error) {
	socket, err := p.Endpoint.Dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &turnStream{protocol: p, format: format, socket: socket, overdue: time.NewTimer(settleAnyway)}
	s.overdue.Stop()
	s.turns.windowed = p.Windowed
	s.detach = context.AfterFunc(ctx, func() { socket.Fail(context.Cause(ctx)) })
	return s, nil
}

type turnStream struct {
	protocol TurnProtocol
	format   audio.Format
	socket   *Socket
	detach   func() bool
	overdue  *time.Timer // runs during a pause

	mu         sync.Mutex
	turns      turns
	bytes      int
	heardBy    time.Time     // when the provider should have heard all that was sent
	unanswered time.Duration // speech since the last report
	muteAt     time.Time     // zero unless a report is owed
}

func (s *turnStream) Send(data []byte) error {
	if s.count(len(data)) {
		s.socket.Fail(s.socket.Service().Mute())
	}
	for _, frame := range s.protocol.Frames(data) {
		if len(frame) > 0 {
			_ = s.socket.Send(frame) // a failure ends the socket
		}
	}
	return s.socket.Err()
}

// count accounts for audio, and reports whether the provider has gone mute.
func (s *turnStream) count(bytes int) (mute bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, length := time.Now(), s.format.Duration(bytes)
	s.bytes += bytes
	s.turns.sent = s.format.Duration(s.bytes)
	s.heardBy = now.Add(max(s.heardBy.Sub(now), 0) + time.Duration(float64(length)/catchUp))
	if s.turns.speaking {
		s.unanswered += length
	}
	if s.muteAt.IsZero() && s.unanswered >= s.protocol.SureSpeech {
		s.muteAt = s.heardBy.Add(MuteTimeout)
	}
	return !s.muteAt.IsZero() && now.After(s.muteAt)
}

func (s *turnStream) Cue(cue Cue) error {
	s.mu.Lock()
	force := s.turns.cue(cue)
	if cue == Paused {
		s.overdue.Reset(max(time.Until(s.heardBy), 0) + settleAnyway)
	}
	s.mu.Unlock()
	if force {
		return s.socket.SendJSON(s.protocol.Force)
	}
	return s.socket.Err()
}

func (s *turnStream) Receive() (Transcript, error) {
	for {
		select {
		case frame, open := <-s.socket.Frames():
			if !open {
				return Transcript{}, s.socket.Err()
			}
			report, err := s.protocol.Read(frame.Data)
			if err != nil {
				s.socket.Fail(err)
				return Transcript{}, err
			}
			if transcript, news := s.add(report); news {
				return transcript, nil
			}
		case <-s.overdue.C:
			s.mu.Lock()
			transcript, news, force := s.turns.overdue()
			news = news && s.muteAt.IsZero() // to settle for a provider that owes a report would hide its stall
			s.mu.Unlock()
			if force {
				_ = s.socket.SendJSON(s.protocol.Force) // a failure ends the socket
			} else if news {
				return transcript, nil
			}
		}
	}
}

func (s *turnStream) add(report *TurnReport) (_ Transcript, news bool) {
	if report == nil {
		return Transcript{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unanswered, s.muteAt = 0, time.Time{}
	return s.turns.add(*report)
}

func (s *turnStream) Close() {
	s.detach()
	s.overdue.Stop()
	s.socket.Close()
}
