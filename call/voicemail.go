package call

import (
	"offhook/agent"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
)

// greet runs an outbound call that has been answered, by a person or a machine.
func (c *Call) greet(line audio.Line) {
	settings := c.agent.Config.Voicemail
	if settings.Action == configs.NoDetection {
		c.converse(line)
		return
	}
	screening := &agent.Screening{Found: func() { c.hangupMeans.Store(record.Voicemail) }}
	if settings.Action == configs.LeaveMessage {
		screening.Message = c.render(settings.Message)
	}
	c.runAgents(line, screening)
}
