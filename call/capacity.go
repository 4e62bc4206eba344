package call

import (
	"fmt"

	"offhook/internal/telemetry"
)

// What a new call is, to [Manager.spare].
const (
	phoneCall   = true
	browserCall = false
)

// spare returns an error if a new call would harm the live ones. A live call's transfer does not
// ask, since a bridge costs less than the agent that it replaces. m.mu must not be held.
func (m *Manager) spare(phone bool) error {
	if err := m.Capacity.Room(phone); err != nil {
		return because(telemetry.Overloaded, fmt.Errorf("%w: the node is at capacity: %w", ErrUnavailable, err))
	}
	return nil
}
