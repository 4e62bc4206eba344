package agent

import (
	"testing"

	"offhook/internal/record"
)

// brittle panics when the caller's words are added, which a reply does on a goroutine of its own.
type brittle struct{ *scene }

func (b brittle) Add(entry record.Entry) {
	if entry.Role == record.User {
		panic("a bug")
	}
	b.scene.Add(entry)
}

func TestAPanicInRecordingATurnEndsTheCall(t *testing.T) {
	play(t, func(s *scene) {
		s.Conversation = brittle{s}
		s.start(answer{text: "Nine."})
		s.say("Hours?")
		s.awaitExit(record.InternalError)
	})
}
