package call

import (
	"encoding/json"

	"offhook/agent"
	"offhook/internal/record"
)

// A watcher is shown a call as it goes.
type watcher interface {
	agent.Observer
	entry(record.Entry)
}

// A screen is the caller's page. It is told only what the caller has said or heard: never tool
// calls, events, prompts or errors.
type screen struct {
	channel interface{ Send(message []byte) }
}

func (s screen) send(message any) {
	if data, err := json.Marshal(message); err == nil {
		s.channel.Send(data)
	}
}

// State implements agent.Observer.
func (s screen) State(state agent.State) {
	s.send(struct {
		Type  string      `json:"type"`
		State agent.State `json:"state"`
	}{"state", state})
}

// Caption implements agent.Observer.
func (s screen) Caption(role record.Role, text string) {
	s.send(struct {
		Type string      `json:"type"`
		Role record.Role `json:"role"`
		Text string      `json:"text"`
	}{"caption", role, text})
}

func (s screen) entry(e record.Entry) {
	if e.Text == "" || e.Role != record.User && e.Role != record.Assistant {
		return
	}
	s.send(struct {
		Type        string      `json:"type"`
		Seq         int         `json:"seq"`
		Role        record.Role `json:"role"`
		Text        string      `json:"text"`
		Interrupted bool        `json:"interrupted"`
	}{"entry", e.Seq, e.Role, e.Text, e.Interrupted})
}

func (s screen) ended(reason record.EndReason) {
	s.send(struct {
		Type   string           `json:"type"`
		Reason record.EndReason `json:"reason"`
	}{"ended", reason})
}
