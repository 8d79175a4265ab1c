package detent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "detent/gen/detent/v1"
	"detent/internal/output"
)

const (
	maxMessageBytes = 8192
	outputInterval  = time.Second
	// deadlineMargin is how close to its attempt's deadline a result may be held back.
	deadlineMargin = time.Second
)

// attempt lasts from delivery until its result is answered. Once it is finished, only the reporter touches its result.
type attempt struct {
	fired  *pb.FiredRun
	ctx    context.Context
	cancel context.CancelCauseFunc
	// beat queues a heartbeat. Without progress, it only carries output.
	beat func(a *attempt, progress *string)
	// watched says that the handler has looked at whether its context ended.
	watched atomic.Bool

	mu          sync.Mutex
	result      *pb.RunResult
	finished    bool
	wasAborted  bool
	renewedAt   time.Time
	progress    string
	timeout     *time.Timer
	output      output.Buffer
	outputTimer *time.Timer
}

func newAttempt(ctx context.Context, fired *pb.FiredRun, beat func(*attempt, *string)) *attempt {
	a := &attempt{fired: fired, beat: beat, result: &pb.RunResult{Token: fired.Token}}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.renew()
	return a
}

func (a *attempt) run() *Run {
	return &Run{
		ID:            a.fired.RunId,
		Attempt:       int(a.fired.Attempt),
		Handler:       a.fired.Handler,
		JobKey:        keyOf(a.fired.JobKey),
		TriggerKey:    keyOf(a.fired.TriggerKey),
		Tenant:        a.fired.Tenant,
		ScheduledTime: a.fired.ScheduledTime.AsTime(),
		Data:          a.fired.Data,
		Payload:       a.fired.Payload,
		Version:       a.fired.Version,
		attempt:       a,
	}
}

// handlerContext notes whether the handler could have seen it end. One that never looks has done all its work, so its
// outcome stands.
type handlerContext struct {
	context.Context
	watched *atomic.Bool
}

func (c handlerContext) Done() <-chan struct{} {
	c.watched.Store(true)
	return c.Context.Done()
}

func (c handlerContext) Err() error {
	c.watched.Store(true)
	return c.Context.Err()
}

// renew counts the timeout from now.
func (a *attempt) renew() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished || a.fired.Timeout == nil {
		return
	}
	a.renewedAt = time.Now()
	stopTimer(a.timeout)
	a.timeout = time.AfterFunc(a.fired.Timeout.AsDuration(), func() { a.cancel(ErrTimedOut) })
}

// heartbeat repeats the latest progress when it is given none.
func (a *attempt) heartbeat(progress *string) {
	a.mu.Lock()
	if progress != nil {
		a.progress = messageText(*progress)
	}
	latest, finished := a.progress, a.finished
	a.mu.Unlock()
	if !finished {
		a.beat(a, &latest)
	}
}

func (a *attempt) write(data []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return
	}
	a.output.Add(data)
	if a.outputTimer == nil {
		a.outputTimer = time.AfterFunc(outputInterval, func() { a.beat(a, nil) })
	}
}

// unsentOutput is for a heartbeat. Once the attempt is finished, its result has the output.
func (a *attempt) unsentOutput() []*pb.OutputChunk {
	a.mu.Lock()
	defer a.mu.Unlock()
	stopTimer(a.outputTimer)
	a.outputTimer = nil
	return a.output.Unsent()
}

func (a *attempt) markOutputTaken(chunks []*pb.OutputChunk) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.output.MarkTaken(chunks)
}

func (a *attempt) draft(change func(*pb.RunResult)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return errAttemptOver
	}
	change(a.result)
	return nil
}

// finish settles the result from what the handler returned, and says false if it was settled already.
func (a *attempt) finish(err error) bool {
	delay, snoozed := errors.AsType[snooze](err)
	outcome := failureOf(err)
	return a.settle(func(result *pb.RunResult) {
		switch {
		case snoozed:
			// A snooze is the handler's own way to hand the run back, so it stands even after an interruption.
			result.Outcome = &pb.RunResult_Snoozed_{Snoozed: &pb.RunResult_Snoozed{Delay: durationpb.New(time.Duration(delay))}}
		case a.wasAborted && a.watched.Load():
			a.interrupt(outcome.GetMessage())
		case outcome != nil:
			result.Outcome = &pb.RunResult_Failed_{Failed: outcome}
		default:
			result.Outcome = &pb.RunResult_Succeeded_{Succeeded: &pb.RunResult_Succeeded{}}
		}
	})
}

// release hands back an attempt that has not begun.
func (a *attempt) release() {
	a.settle(func(result *pb.RunResult) {
		result.Outcome = &pb.RunResult_Released_{Released: &pb.RunResult_Released{}}
	})
}

// abandon settles the result of an aborted handler that is still running, and says false if it has returned.
func (a *attempt) abandon() bool {
	return a.settle(func(*pb.RunResult) { a.interrupt("") })
}

func (a *attempt) settle(setOutcome func(*pb.RunResult)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return false
	}
	a.finished, a.wasAborted = true, a.ctx.Err() != nil
	setOutcome(a.result)
	a.result.OutputChunks = a.output.Unsent()
	a.output = output.Buffer{}
	stopTimer(a.timeout)
	stopTimer(a.outputTimer)
	a.cancel(nil)
	return true
}

// interrupt keeps the data that was set, as a checkpoint, but ends no trigger, since the work is not done.
func (a *attempt) interrupt(failure string) {
	cause := context.Cause(a.ctx)
	message := cause.Error()
	if failure != "" && failure != message && failure != context.Canceled.Error() {
		message += ": " + failure
	}
	a.result.Outcome = &pb.RunResult_Interrupted_{Interrupted: &pb.RunResult_Interrupted{Message: message, TimedOut: cause == ErrTimedOut}}
	a.result.End = pb.EndScope_END_SCOPE_UNSPECIFIED
}

// resultMayWait says whether a finished attempt is a plain success, for which the server says that nothing waits.
func (a *attempt) resultMayWait() bool {
	isPlain := a.result.GetSucceeded() != nil && len(a.result.SetData) == 0 && a.result.End == 0
	return isPlain && a.fired.GetResultMayWait() && time.Since(a.renewedAt) < a.fired.Timeout.AsDuration()-deadlineMargin
}

func failureOf(err error) *pb.RunResult_Failed {
	if err == nil {
		return nil
	}
	_, permanent := errors.AsType[permanentError](err)
	delayed, _ := errors.AsType[delayedError](err)
	return &pb.RunResult_Failed{Message: messageText(err.Error()), Permanent: permanent, RetryAfter: optionalDuration(delayed.delay)}
}

// messageText makes text fit a message, which cannot be sent unless it is UTF-8.
func messageText(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxMessageBytes)], "\uFFFD")
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
