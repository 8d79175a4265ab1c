package detent_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"detent"
	"detent/detenttest"
	pb "detent/gen/detent/v1"
)

type handlerFunc = func(context.Context, *detent.Run) error

func returning(err error) handlerFunc {
	return func(context.Context, *detent.Run) error { return err }
}

func TestOutcomes(t *testing.T) {
	const (
		succeeded   = pb.AttemptOutcome_ATTEMPT_OUTCOME_SUCCEEDED
		failed      = pb.AttemptOutcome_ATTEMPT_OUTCOME_FAILED
		snoozed     = pb.AttemptOutcome_ATTEMPT_OUTCOME_SNOOZED
		timedOut    = pb.AttemptOutcome_ATTEMPT_OUTCOME_TIMED_OUT
		interrupted = pb.AttemptOutcome_ATTEMPT_OUTCOME_INTERRUPTED
	)
	boom := errors.New("boom")
	lasting := func(duration time.Duration, err error) handlerFunc {
		return func(ctx context.Context, _ *detent.Run) error {
			derived, cancel := context.WithTimeout(ctx, duration)
			defer cancel()
			<-derived.Done()
			return err
		}
	}
	for name, c := range map[string]struct {
		handle               handlerFunc
		keepAlive, stopAfter time.Duration
		outcome              pb.AttemptOutcome
		message              string
		permanent            bool
		delay, took          time.Duration
	}{
		"nil":          {handle: returning(detent.Permanent(nil)), outcome: succeeded},
		"error":        {handle: returning(errors.New("a\xffb")), outcome: failed, message: "a\uFFFDb"},
		"permanent":    {handle: returning(fmt.Errorf("a: %w", detent.Permanent(boom))), outcome: failed, message: "a: boom", permanent: true},
		"retry after":  {handle: returning(detent.RetryAfter(time.Hour, boom)), outcome: failed, message: "boom", delay: time.Hour},
		"snooze":       {handle: returning(detent.Snooze(time.Hour)), outcome: snoozed, delay: time.Hour},
		"panic":        {handle: func(context.Context, *detent.Run) error { panic(boom) }, outcome: failed, message: "panic: boom"},
		"Goexit":       {handle: func(context.Context, *detent.Run) error { runtime.Goexit(); return nil }, outcome: failed, message: "Goexit"},
		"typed nil":    {handle: returning((*fs.PathError)(nil)), outcome: failed, message: "nil pointer"},
		"timed out":    {handle: lasting(time.Hour, nil), outcome: timedOut, took: time.Minute},
		"stopped":      {handle: lasting(time.Hour, boom), stopAfter: time.Second, outcome: interrupted, message: "boom", took: time.Second},
		"late snooze":  {handle: lasting(time.Hour, detent.Snooze(0)), stopAfter: time.Second, outcome: snoozed, took: time.Second},
		"never looked": {handle: func(context.Context, *detent.Run) error { time.Sleep(time.Hour); return nil }, outcome: succeeded, took: time.Hour},
		"kept alive":   {handle: lasting(time.Hour, nil), keepAlive: 2 * time.Hour, outcome: succeeded, took: time.Hour},
		"ceiling":      {handle: lasting(time.Hour, nil), keepAlive: 10*time.Minute + 1, outcome: timedOut, took: 11 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				if c.stopAfter > 0 {
					time.AfterFunc(c.stopAfter, stop)
				}
				start := time.Now()
				got := detenttest.Handle(ctx, t, detent.Handler{Name: "h", Func: c.handle, KeepAlive: c.keepAlive}, detent.Job{Handler: "h", Timeout: time.Minute})
				if got.Outcome != c.outcome || !strings.Contains(got.Error, c.message) || got.Permanent != c.permanent || got.Delay != c.delay || time.Since(start) != c.took {
					t.Errorf("got %+v after %v", got, time.Since(start))
				}
			})
		})
	}
}

func TestAnInterruptedHandlerKeepsItsDataAndEndsNothing(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	var leaked *detent.Run
	got := detenttest.Handle(ctx, t, detent.Handler{Name: "h", Func: func(ctx context.Context, run *detent.Run) error {
		leaked = run
		run.EndJob()
		run.Logf("page %d", 3)
		return errors.Join(run.SetData(map[string]int{"page": 3}), context.Cause(ctx))
	}}, detent.Job{Handler: "h"})
	if got.Outcome != pb.AttemptOutcome_ATTEMPT_OUTCOME_INTERRUPTED || got.SetData["page"] != "3" || got.End != 0 || got.Output != "page 3\n" {
		t.Errorf("got %+v", got)
	}
	if leaked.SetData(map[string]int{"page": 4}) == nil {
		t.Error("data was set after the attempt")
	}
}
