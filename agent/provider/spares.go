package provider

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"offhook/internal/safely"
)

const (
	spareSockets = 2
	spareLife    = 3 * time.Minute
	spareRedial  = 5 * time.Second
)

// Spares keeps unused sockets to one endpoint open for a few minutes after the last one was asked
// for, so that a call's first words need no handshake. After that it holds nothing.
type Spares struct {
	endpoint Endpoint
	ready    chan *Socket

	mu      sync.Mutex
	keepers [spareSockets]*time.Timer // the expiry of each, which runs only while its keeper does
	life    context.Context
}

// NewSpares returns a pool that dials nothing until it is used, and no spares after life ends.
func NewSpares(life context.Context, endpoint Endpoint) *Spares {
	return &Spares{endpoint: endpoint, ready: make(chan *Socket), life: life}
}

// Warm dials the spares that are missing, in the background, and puts off their expiry.
func (p *Spares) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, expiry := range p.keepers {
		if expiry != nil && expiry.Stop() {
			expiry.Reset(spareLife)
			continue
		}
		ctx, cancel := context.WithCancel(p.life)
		expiry := time.AfterFunc(spareLife, cancel)
		p.keepers[i] = expiry
		go func() {
			defer cancel()
			_ = safely.Run(slog.Default(), func() error { p.keep(ctx); return nil }) // calls dial for themselves
			p.mu.Lock()
			defer p.mu.Unlock()
			expiry.Stop()
		}()
	}
}

// Take returns a socket that nobody has used: a spare, or else a new one. The caller closes it.
func (p *Spares) Take(ctx context.Context) (*Socket, error) {
	select {
	case socket := <-p.ready:
		return socket, nil
	default:
		return p.endpoint.Dial(ctx)
	}
}

// keep offers one socket after another. It gives up when it cannot dial, until the next Warm.
func (p *Spares) keep(ctx context.Context) {
	for ctx.Err() == nil {
		socket, err := p.endpoint.Dial(ctx)
		if err != nil {
			return
		}
		select {
		case p.ready <- socket:
		case <-ctx.Done():
			socket.Close()
		case <-socket.Done():
			select {
			case <-time.After(spareRedial):
			case <-ctx.Done():
			}
		}
	}
}
