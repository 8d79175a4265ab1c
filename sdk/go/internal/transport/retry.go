package transport

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// RetryFor is how long a call is retried by default. Group Replication takes over 20 s to replace a killed primary.
	RetryFor = time.Minute
	// LongestBackOff is the longest wait between two tries.
	LongestBackOff = time.Second
	// silence is how long a stream may say nothing before it is reopened. The server sends a keepalive every 10 s.
	silence = 30 * time.Second
	// urgentSilence is how long an urgent stream waits for its first message, at first. Attempts stay valid for 10 s.
	urgentSilence = 5 * time.Second
)

// Sleep waits, and returns false if ctx ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// BackOff sleeps from 25 ms after a first failure to a second after many, with jitter.
func BackOff(ctx context.Context, failures int) bool {
	ceiling := min(LongestBackOff, 25*time.Millisecond<<min(failures, 10))
	return Sleep(ctx, ceiling/2+rand.N(ceiling/2))
}

// Retry repeats a call while no server is available, for as long as patience and ctx allow.
func Retry(ctx context.Context, patience time.Duration, call func() error) error {
	start := time.Now()
	var outage error
	for failures := 1; ; failures++ {
		err := call()
		deadline, hasDeadline := ctx.Deadline()
		switch code := status.Code(err); {
		case code == codes.DeadlineExceeded && hasDeadline && time.Until(deadline) < 10*time.Millisecond:
			// The server's copy of the deadline can pass just before the context's.
			return contextError{context.DeadlineExceeded, outage}
		case ctx.Err() != nil && (code == codes.Canceled || code == codes.DeadlineExceeded):
			return contextError{ctx.Err(), outage}
		case err == nil || !IsUnavailable(err) || time.Since(start) >= patience:
			return err
		}
		if outage = err; !BackOff(ctx, failures) {
			return contextError{ctx.Err(), outage}
		}
	}
}

// Stream is a server stream that is opened again whenever it ends, fails or falls silent.
type Stream[Message any] struct {
	Open func(context.Context) (grpc.ServerStreamingClient[Message], error)
	// OnMessage returns false to stop.
	OnMessage func(*Message) bool
	// OnOutage hears of the second break in a row, since one is routine, and then about once a minute.
	OnOutage func(error)
	// OnBreak is optional, and hears of each break.
	OnBreak func()
	// IsUrgent is optional, and says whether to try another server when one is slow to answer.
	IsUrgent func() bool
}

// Follow returns nil when ctx ends or OnMessage stops it, and otherwise an error that reopening cannot mend.
func (s Stream[Message]) Follow(ctx context.Context) error {
	urgentWait := urgentSilence
	for failures := 0; ctx.Err() == nil; BackOff(ctx, failures) {
		firstWait := silence
		if s.IsUrgent != nil && s.IsUrgent() {
			firstWait = urgentWait
		}
		opened := time.Now()
		received, err := s.read(ctx, firstWait)
		if err == nil || ctx.Err() != nil {
			return nil
		}
		if isFinal(err) {
			return err
		}
		if received > 0 {
			urgentWait = urgentSilence
		} else if time.Since(opened) >= firstWait {
			urgentWait = min(2*urgentWait, silence)
		}
		// A stream that breaks right after its first message does not count as a recovery.
		if received > 1 {
			failures = 0
		}
		if failures++; failures%60 == 2 {
			s.OnOutage(err)
		}
		if s.OnBreak != nil {
			s.OnBreak()
		}
	}
	return nil
}

func (s Stream[Message]) read(ctx context.Context, firstWait time.Duration) (received int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(firstWait, func() { cancel(status.Error(codes.Unavailable, "the server has fallen silent")) })
	defer watchdog.Stop()
	stream, err := s.Open(ctx)
	for err == nil {
		var message *Message
		if message, err = stream.Recv(); err != nil {
			break
		}
		// The watchdog is off while the reader has the message, because a slow reader is not a silent server.
		watchdog.Stop()
		if received++; !s.OnMessage(message) {
			return received, nil
		}
		watchdog.Reset(silence)
	}
	if errors.Is(err, io.EOF) {
		err = status.Error(codes.Unavailable, "the server ended the stream")
	}
	return received, err
}

// isFinal says whether the same request would meet the error again, on any node.
func isFinal(err error) bool {
	switch status.Code(err) {
	case codes.InvalidArgument, codes.OutOfRange, codes.Unauthenticated, codes.PermissionDenied:
		return true
	}
	return errors.Is(err, ErrClosed)
}
