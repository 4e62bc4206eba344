// Package capacity tells when one more call would harm the live ones.
package capacity

import (
	"errors"
	"slices"
)

// What a node can run short of.
var (
	ErrCPU         = errors.New("its calls need all the CPU that it may use")
	ErrLate        = errors.New("it is too busy to send audio on time")
	ErrDescriptors = errors.New("it is short of file descriptors; raise its limit on open files")
	ErrMemory      = errors.New("it is short of memory")
	ErrPorts       = errors.New("it has no free RTP port; widen --rtp-ports")
)

const (
	// So few calls are not what fills a node, and refusing them would not relieve it.
	alwaysTaken = 8

	// Speech comes in bursts, so the calls' mean use of the cores must leave room. There is more than
	// it seems: the busier a core is, the less each call costs.
	cpuCeiling = 0.85
	// A clock that is late this much of the time is heard.
	lateCeiling = 0.1
	// Of descriptors and of memory. The rest is for the live calls' tools, transfers and records.
	stockCeiling = 0.9

	// Work is counted in conversations: what one call costs in a second, once it is past its greeting.
	greetingWork = 0.7
	setUpWork    = 1.5
	// Until there is much work to measure, a conversation is taken to cost priorCost of a core.
	priorCost, priorWork = 0.0015, 50

	// RTP, RTCP, the recogniser, the voice, the model, and one for a tool or a SIP connection.
	descriptorsPerCall = 6
	memoryPerCall      = 1 << 20
)

// A Period is what the node did in a moment of the recent past.
type Period struct {
	CPU      float64 // cores that the process used
	Models   float64 // cores that local models may have used, of those
	Late     float64 // the share of the time that the media clock was behind
	Calls    int     // live at its end
	Greeting int     // of those, the ones just admitted
	SetUps   float64 // calls admitted, a second
}

// A Stock is something that runs out. A Limit of zero is none, or an unknown one.
type Stock struct{ Used, Limit int64 }

// A Reading is all that is known of a node's load.
type Reading struct {
	Cores               float64 // that the process may use
	Periods             []Period
	Descriptors, Memory Stock // at the end of the last period
}

// Decide returns why a node with so many live calls must refuse another, or nil.
// It goes by the median of the periods, so that no hiccup counts.
func Decide(r Reading, live int) error {
	if live < alwaysTaken || len(r.Periods) == 0 {
		return nil
	}
	last := r.Periods[len(r.Periods)-1]
	// These have yet to take all that they will, or came after the reading.
	growing := int64(max(live+1-(last.Calls-last.Greeting), 1))
	switch {
	case r.Descriptors.shortOf(growing * descriptorsPerCall):
		return ErrDescriptors
	case r.Memory.shortOf(growing * memoryPerCall):
		return ErrMemory
	case r.median(func(p Period) float64 { return p.projected(live + 1) }) > cpuCeiling*r.Cores:
		return ErrCPU
	// Lateness alone may be another program's doing, and set-ups may use a whole core while audio is on time.
	case r.median(Period.own) > cpuCeiling*r.Cores && r.median(func(p Period) float64 { return p.Late }) > lateCeiling:
		return ErrLate
	}
	return nil
}

// own leaves out local models, which take all the cores that there are for even one call.
func (p Period) own() float64 { return max(p.CPU-p.Models, 0) }

// projected returns the cores that the period would have used with so many calls, all in conversation.
func (p Period) projected(calls int) float64 {
	work := float64(p.Calls-p.Greeting) + greetingWork*float64(p.Greeting) + setUpWork*p.SetUps
	cost := (p.own() + priorCost*priorWork) / (work + priorWork)
	return p.own() + cost*(float64(calls)-work)
}

func (r Reading) median(of func(Period) float64) float64 {
	values := make([]float64, len(r.Periods))
	for i, p := range r.Periods {
		values[i] = of(p)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (s Stock) shortOf(more int64) bool {
	return s.Limit > 0 && float64(s.Used+more) > stockCeiling*float64(s.Limit)
}
