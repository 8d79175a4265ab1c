package detent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

const (
	maxBeats = 100
	// beatPause keeps a handler that beats in a tight loop from flooding the server.
	beatPause = 50 * time.Millisecond
)

// heartbeats sends one call at a time. The beats that gather meanwhile share the next call, with their latest progress
// and their unsent output.
type heartbeats struct {
	client *Client
	wake   wakeup

	mu sync.Mutex
	// waiting has nil for a beat that only carries output.
	waiting map[*attempt]*string
}

func newHeartbeats(client *Client) *heartbeats {
	return &heartbeats{client: client, wake: newWakeup(), waiting: map[*attempt]*string{}}
}

func (h *heartbeats) add(a *attempt, progress *string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, waits := h.waiting[a]; progress != nil || !waits {
		h.waiting[a] = progress
	}
	h.wake.signal()
}

func (h *heartbeats) run(ctx context.Context) {
	for h.wake.wait(ctx, nil) {
		h.mu.Lock()
		waiting := h.waiting
		h.waiting = map[*attempt]*string{}
		h.mu.Unlock()
		for len(waiting) > 0 {
			h.send(ctx, takeBeats(waiting))
		}
		transport.Sleep(ctx, beatPause)
	}
}

// takeBeats takes those that restart a timeout first.
func takeBeats(waiting map[*attempt]*string) map[*attempt]*pb.HeartbeatRequest_Beat {
	beats := map[*attempt]*pb.HeartbeatRequest_Beat{}
	bytes := 0
	for _, outputOnly := range []bool{false, true} {
		for a, progress := range waiting {
			if len(beats) == maxBeats || bytes >= maxCallBytes {
				return beats
			}
			if outputOnly != (progress == nil) {
				continue
			}
			delete(waiting, a)
			beat := &pb.HeartbeatRequest_Beat{Token: a.fired.Token, OutputChunks: a.unsentOutput(), OutputOnly: outputOnly}
			if !outputOnly {
				beat.Progress = *progress
			} else if len(beat.OutputChunks) == 0 {
				continue
			}
			beats[a] = beat
			bytes += proto.Size(beat)
		}
	}
	return beats
}

func (h *heartbeats) send(ctx context.Context, beats map[*attempt]*pb.HeartbeatRequest_Beat) {
	if len(beats) == 0 {
		return
	}
	request := &pb.HeartbeatRequest{Namespace: h.client.namespace}
	for _, beat := range beats {
		request.Beats = append(request.Beats, beat)
	}
	call, cancel := context.WithTimeout(ctx, transport.RetryFor)
	defer cancel()
	var response *pb.HeartbeatResponse
	err := transport.Retry(call, transport.RetryFor, func() (err error) {
		response, err = h.client.direct.Heartbeat(call, request)
		return err
	})
	if err != nil {
		if ctx.Err() == nil {
			h.client.logger.Warn("detent: a heartbeat failed", "error", err)
		}
		return
	}
	cancellations := map[string]*pb.Cancellation{}
	for _, cancellation := range response.Cancellations {
		cancellations[cancellation.Token] = cancellation
	}
	for a, beat := range beats {
		a.markOutputTaken(beat.OutputChunks)
		if beat.OutputOnly {
			continue
		}
		if cancellation := cancellations[beat.Token]; cancellation != nil {
			a.cancel(causeOf(cancellation))
		} else {
			a.renew()
		}
	}
}

func causeOf(cancellation *pb.Cancellation) error {
	return fmt.Errorf("%w: %s", ErrCancelled, cancellation.Reason)
}
