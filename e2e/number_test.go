package e2e

import (
	"strings"
	"testing"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
)

func TestANumberIsReachedInAnyForm(t *testing.T) {
	s := newScene(t)
	for _, form := range []string{"14155550100", "4155550100", "%2B14155550100"} {
		p := s.Phone(caller.Options{Number: firstCaller})
		s.Check(p.Dial(s.Soon(), "sip:"+form+"@"+s.Node.SIP+";user=phone"))
		s.Want(p.End().ToNumber == launch.Number, "%s was taken for another number", form)
	}
	s.Phone(caller.Options{Number: firstCaller}).Refused(404, "4155550177")
	s.Eventually("the log has the digits that came", func() bool { return strings.Contains(s.Node.Log(), "4155550177") })
}
