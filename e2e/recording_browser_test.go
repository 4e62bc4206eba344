//go:build interop

package e2e

import (
	"testing"
	"time"

	"offhook/internal/record"
)

func TestInteropBrowserCallIsRecorded(t *testing.T) {
	s := newScene(t, recorded)
	id := s.Visitor().Join("", "raw")
	s.Record(id, func(call record.Call) bool { return len(said(call, record.Assistant)) > 1 })
	s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	tape := s.Tape(id)
	heard, played := tape.sound(left, tape.StartedAt, time.Now()), tape.sound(right, tape.StartedAt, time.Now())
	s.Want(tape.rate == 16000 && heard > 300*time.Millisecond && played > 300*time.Millisecond, "at %d Hz it has %v of the caller and %v of the agent", tape.rate, heard, played)
}

func TestInteropConsolePlaysARecordingInStep(t *testing.T) {
	const player, current = `document.querySelector('audio')`, `document.querySelector('.line[aria-current="true"]')`
	s := newScene(t, recorded)
	link := s.SignInLink()
	p := s.Call(firstCaller)
	asked := time.Now()
	p.Ask(askHours)
	tape := s.Tape(p.End().ID)
	o := s.Operator(link)
	o.Reads("Calls")
	o.Open("calls/"+p.ID(), askHours, "INVITE", "MOS")
	o.Until(player + `?.readyState > 0 && !!document.querySelector('.user button')`)
	length := inPage[float64](o.visitor, player+`.duration`)
	s.Want(int64(length) == tape.DurationMS/1000, "the browser finds %v s in %+v", length, tape.Recording)

	second := inPage[float64](o.visitor, `(document.querySelector('.user .said').click(), `+player+`.pause(), `+player+`.currentTime)`)
	off := tape.StartedAt.Add(time.Duration(second * float64(time.Second))).Sub(asked)
	s.Want(off.Abs() < 500*time.Millisecond, "a click seeks to %v from the start of the caller's words", off)
	o.Until(script(current+`?.innerText.includes(%s) == true`, askHours))
	o.Inspect("recording")
	inPage[float64](o.visitor, player+`.currentTime = `+player+`.duration`)
	o.Until(script(current+`?.innerText.includes(%s) == true`, acknowledgement))

	o.Press("Delete recording")
	o.Reads("Delete this recording?")
	o.Press("Delete")
	o.Until(`!` + player + ` && !document.querySelector('.user button')`)
}
