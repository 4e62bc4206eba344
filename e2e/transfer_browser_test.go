//go:build interop

package e2e

import (
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func TestInteropBrowserIsOfferedOnlyTransfersThatCanBeDialled(t *testing.T) {
	s := newScene(t, func(c *configs.AgentConfig) {
		c.BuiltinTools = []string{configs.SendDTMF}
		c.Transfers = []configs.Transfer{
			{Name: "nowhere", Destination: deskNumber},
			{Name: "desk", Destination: deskNumber, TransferSettings: configs.TransferSettings{Mode: configs.Blind, FromNumber: launch.Number}},
		}
	})
	desk := s.deskPhone()
	s.Script(replies{askHours: {Say: puttingOn, Calls: []fake.Function{{Name: "transfer_to_desk", Arguments: "{}"}}}})
	id := s.Visitor().Join("", "raw")
	desk.awaitSIP("ACK")
	s.Want(s.Record(id, transferTried).Transfers[0].Mode == configs.Bridged, "the call was not bridged")
	s.Want(len(s.Chat(askHours).Tools) == 1, "the tools were %+v", s.Chat(askHours).Tools)
	s.Check(desk.Hangup(s.Soon()))
	s.Want(s.Record(id, ended).EndReason == record.Transferred, "the call ended for another reason")
}
