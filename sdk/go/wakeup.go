package detent

import (
	"context"
	"time"
)

// wakeup wakes a loop. A signal that comes while the loop is busy is remembered.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// wait returns on a signal or the alarm, which may be nil, and says false if ctx has ended.
func (w wakeup) wait(ctx context.Context, alarm <-chan time.Time) bool {
	select {
	case <-w:
	case <-alarm:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
