package sip

import (
	"context"
	"sync"

	"offhook/internal/record"
)

// A Trunk is a carrier that the node keeps in touch with between calls.
type Trunk struct {
	ID    string
	Route Route
	// Register binds the node to the route's username, and Ping sends OPTIONS.
	Register, Ping bool
}

// A keeper has the trunks that are kept.
type keeper struct {
	mu   sync.Mutex
	kept map[string]*keptTrunk
}

// A keptTrunk is a trunk, and what its goroutines have learnt.
type keptTrunk struct {
	Trunk
	agent *Agent
	stop  context.CancelFunc
	left  chan struct{} // closed once it has unregistered

	mu         sync.Mutex
	state      record.TrunkState // what its pointers point to never changes
	registrars []target
}

// Keep makes trunks the whole set that is registered and pinged. It returns at once. A trunk that
// is gone or has changed is unregistered.
func (a *Agent) Keep(trunks []Trunk) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.trunks.mu.Lock()
	defer a.trunks.mu.Unlock()
	before, after := a.trunks.kept, map[string]*keptTrunk{}
	for _, trunk := range trunks {
		switch old := before[trunk.ID]; {
		case a.closed || after[trunk.ID] != nil || !trunk.Register && !trunk.Ping:
		case old != nil && old.Trunk == trunk:
			after[trunk.ID] = old
		default:
			after[trunk.ID] = a.keep(trunk, old)
		}
	}
	for id, old := range before {
		if after[id] != old {
			old.stop()
		}
	}
	a.trunks.kept = after
}

func (a *Agent) keep(trunk Trunk, replaced *keptTrunk) *keptTrunk {
	ctx, stop := context.WithCancel(a.endpoint.alive)
	k := &keptTrunk{Trunk: trunk, agent: a, stop: stop, left: make(chan struct{})}
	if trunk.Register {
		k.state.Registration = &record.Registration{State: record.Registering}
	}
	a.running.Go(func() {
		defer close(k.left)
		if replaced != nil {
			<-replaced.left // or its unregistration could undo our registration
		}
		if trunk.Register {
			a.survive(func() { k.stayRegistered(ctx) })
		}
	})
	if trunk.Ping {
		a.running.Go(func() { a.survive(func() { k.keepPinging(ctx) }) })
	}
	return k
}

// TrunkState returns how a trunk stands. It is empty for one that is not kept.
func (a *Agent) TrunkState(id string) record.TrunkState {
	a.trunks.mu.Lock()
	k := a.trunks.kept[id]
	a.trunks.mu.Unlock()
	if k == nil {
		return record.TrunkState{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}
