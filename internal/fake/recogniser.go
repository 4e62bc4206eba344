package fake

import (
	"context"
	"time"

	"github.com/coder/websocket"
)

// Deepgram closes a socket that carries neither audio nor KeepAlive for this long.
const recogniserIdleLimit = 10 * time.Second

// A Recogniser speaks Deepgram's /v1/listen and knows every Phrase.
type Recogniser struct{ Sockets }

func (r *Recogniser) serve(ctx context.Context, s socket) {
	type delayed struct {
		due  time.Time
		data []byte
	}
	outbox, sent := make(chan delayed, 64), make(chan struct{})
	go func() {
		defer close(sent)
		for message := range outbox {
			if sleepUntil(ctx, message.due) {
				s.send(websocket.MessageText, message.data)
			}
		}
	}()
	defer func() {
		close(outbox)
		<-sent
	}()
	idle := time.AfterFunc(recogniserIdleLimit, func() { _ = s.Close(websocket.StatusInternalError, "NET-0001") })
	defer idle.Stop()

	t := newTranscriber(s.query, s.format.Rate, func(message any) {
		outbox <- delayed{time.Now().Add(r.delays.Transcript), marshal(message)}
	})
	var pcm []int16
	for {
		kind, data, err := s.receive()
		if err != nil {
			return
		}
		idle.Reset(recogniserIdleLimit)
		if kind == websocket.MessageBinary && len(data) > 0 {
			pcm = s.format.Decode(pcm[:0], data)
			t.hear(pcm)
			continue
		}
		switch command := parseControl(data).Type; {
		case command == "Finalize":
			t.report(result{IsFinal: true, FromFinalize: true})
		case command == "CloseStream", len(data) == 0: // an empty frame also ends Deepgram's stream
			t.report(result{IsFinal: true, SpeechFinal: true})
			return
		}
	}
}
