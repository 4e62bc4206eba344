// Package media carries a call's audio.
package media

import (
	"errors"
	"log/slog"
	"net/netip"

	"offhook/internal/audio"
)

// ErrNoPorts means that every port of the RTP range is taken.
var ErrNoPorts = errors.New("no free RTP port")

// Options configure an Engine.
type Options struct {
	IP                netip.Addr
	LowPort, HighPort int
	Log               *slog.Logger
}

// The signatures below let other packages compile; their bodies come next.
type Engine struct{}
type RTPLeg struct{}

func NewEngine(Options) (*Engine, error)    { return nil, errors.ErrUnsupported }
func (e *Engine) Close()                    {}
func (e *Engine) OpenRTP() (*RTPLeg, error) { return nil, errors.ErrUnsupported }
func (l *RTPLeg) Port() int                 { return 0 }
func (l *RTPLeg) Configure(Stream)          {}
func (l *RTPLeg) Close()                    {}
func (l *RTPLeg) TimedOut() <-chan struct{} { return nil }
func (l *RTPLeg) Format() audio.Format      { return audio.PCMU }
func (l *RTPLeg) Listen(audio.Ear)          {}
func (l *RTPLeg) Play(*audio.Track)         {}
func Detector() string                      { return "" }
