package detent

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Kind is a handler's name, with the type of its jobs' data. Whoever schedules and whoever handles share it:
//
//	const Remind detent.Kind[Reminder] = "remind"
type Kind[T any] string

// Job gives a job of this kind. Set more of its fields as you need.
func (k Kind[T]) Job(key Key, data T, triggers ...Trigger) Job {
	return Job{Key: key, Handler: string(k), Data: data, Triggers: triggers}
}

// Handler gives a handler of this kind. Data that does not fit T fails the attempt, which a later release may mend.
func (k Kind[T]) Handler(handle func(ctx context.Context, run *Run, data T) error) Handler {
	return Handler{Name: string(k), Func: func(ctx context.Context, run *Run) error {
		data, err := decodeData[T](run.Data)
		if err != nil {
			return fmt.Errorf("the job's data does not fit %T: %w", data, err)
		}
		return handle(ctx, run, data)
	}}
}

// Handler handles the runs of the jobs that name it.
type Handler struct {
	Name string
	// Func succeeds by returning nil. An error or a panic is a failure, and the run is retried by its job's policy.
	//
	// Its context ends when the run is cancelled, times out, or outlasts the grace of a stopping worker. If it has used
	// the context's Done or Err, and returns after that, it was interrupted, whatever it returns.
	Func func(ctx context.Context, run *Run) error
	// KeepAlive sends heartbeats for an attempt until it has run this long. After that its timeout applies again, so
	// that a hung handler still ends. Default: none are sent.
	KeepAlive time.Duration
}

// The causes for which a handler's context ends, for errors.Is(context.Cause(ctx), …).
var (
	ErrTimedOut  = errors.New("the attempt timed out")
	ErrCancelled = errors.New("the attempt was cancelled")
	ErrStopping  = errors.New("the worker is stopping")
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks a handler's error as one that a retry would not mend. It gives nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type delayedError struct {
	error
	delay time.Duration
}

func (e delayedError) Unwrap() error { return e.error }

// RetryAfter marks a handler's error so that a retry waits at least this long. It gives nil for nil.
func RetryAfter(delay time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return delayedError{err, max(0, delay)}
}

type snooze time.Duration

func (s snooze) Error() string { return "snoozed for " + time.Duration(s).String() }

// Snooze, when a handler returns it, has the run delivered again after the delay. That is not a failure.
func Snooze(delay time.Duration) error { return snooze(max(0, delay)) }
