package configs

import (
	"strings"
	"testing"
)

func TestTransfersAndVoicemailAreChecked(t *testing.T) {
	to := func(destination string) AgentConfig {
		return AgentConfig{Transfers: []Transfer{{Name: "desk", Destination: destination}}}
	}
	desk := to("200").Transfers[0]
	for _, c := range []struct {
		config AgentConfig
		field  string // of the problem, if there is one
	}{
		{to("+1 (415) 555-0199"), ""},
		{to("{{desk}}"), ""},
		{to("2{{floor}}0"), ""},
		{to(""), "transfers[0].destination"},
		{to("200@example.com"), "transfers[0].destination"},
		{to("{{userdata.number}}"), "transfers[0].destination"},
		{to("{{args.number}}"), "transfers[0].destination"},
		{to("{{system.from_number}}"), "transfers[0].destination"},
		{AgentConfig{Transfers: []Transfer{desk, desk}}, "transfers[1].name"},
		{AgentConfig{Channel: Text, Transfers: []Transfer{desk}}, "config.transfers"},
		{AgentConfig{Voicemail: Voicemail{Action: LeaveMessage}}, "voicemail.message"},
	} {
		err := c.config.Check().Err()
		if (err == nil) != (c.field == "") || err != nil && !strings.Contains(err.Error(), c.field) {
			t.Errorf("%+v: got %v, want a problem with %q", c.config.Transfers, err, c.field)
		}
	}
}
