package record

import "time"

// A Recording describes a call's audio.
type Recording struct {
	Status     RecordingStatus `json:"status" enum:"recording,complete,incomplete"`
	StartedAt  time.Time       `json:"started_at" doc:"The moment of its first sample, on the clock of the timeline."`
	DurationMS int64           `json:"duration_ms" doc:"Set when it stops."`
	Bytes      int64           `json:"bytes" doc:"Set when it stops. 0 then means that no audio was kept."`
	Note       string          `json:"note,omitempty" doc:"Why it is incomplete."`
}

// A RecordingStatus says how much of a call a recording holds.
type RecordingStatus string

// The statuses of a recording.
const (
	RecordingLive       RecordingStatus = "recording"
	RecordingComplete   RecordingStatus = "complete"
	RecordingIncomplete RecordingStatus = "incomplete"
)
