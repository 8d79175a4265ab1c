package detent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "detent/gen/detent/v1"
	"detent/internal/transport"
)

const (
	maxResults        = 1000
	maxCallBytes      = 1 << 20
	maxReportCalls    = 2
	reportCallTimeout = 30 * time.Second
	// lingerFor is the time in which results that may wait make at most one call.
	lingerFor = 100 * time.Millisecond
)

// reporter keeps each result until it is answered. Results that gather while calls are in flight share the next call.
// Those for which nothing waits also linger until lingerFor after the last call, since a call costs the server far more
// than a result.
type reporter struct {
	client *Client
	worker reportedWorker
	wake   wakeup

	mu      sync.Mutex
	waiting []*attempt
	// isUrgent says that one of the waiting results may not linger.
	isUrgent     bool
	waitingSince time.Time
	lastCallAt   time.Time
	calls        int
}

// reportedWorker is what the reporter asks and tells its worker.
type reportedWorker interface {
	// load says whether any handler is running, and whether most of the capacity is free for more work.
	load() (isHandling, hasRoomToSpare bool)
	// forget is told of results that need no more sending.
	forget(settled []*attempt)
	// fail is told that no result will ever be accepted.
	fail(err error)
}

func (r *reporter) add(a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		r.waitingSince = time.Now()
	}
	r.waiting = append(r.waiting, a)
	r.isUrgent = r.isUrgent || !a.resultMayWait()
	r.wake.signal()
}

func (r *reporter) run(ctx context.Context) {
	for alarm := (<-chan time.Time)(nil); r.wake.wait(ctx, alarm); {
		alarm = r.flush(ctx)
	}
}

// flush starts the calls that are due, and gives an alarm if results stay for a while.
func (r *reporter) flush(ctx context.Context) <-chan time.Time {
	isHandling, hasRoomToSpare := r.worker.load()
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.calls < maxReportCalls && len(r.waiting) > 0 {
		if left := lingerFor - time.Since(r.lastCallAt); left > 0 && hasRoomToSpare && !r.isUrgent {
			return time.After(left)
		}
		// Without this wait, the first two of many quick handlers would each take a call, and hold up all the others.
		if left := gatherFor - time.Since(r.waitingSince); left > 0 && isHandling {
			return time.After(left)
		}
		batch := r.takeBatch()
		r.calls++
		r.lastCallAt = time.Now()
		go func() {
			r.deliver(ctx, batch)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.calls--
			r.wake.signal()
		}()
	}
	return nil
}

func (r *reporter) takeBatch() []*attempt {
	count, bytes := 0, 0
	for _, a := range r.waiting {
		if bytes += proto.Size(a.result); count > 0 && (count == maxResults || bytes > maxCallBytes) {
			break
		}
		count++
	}
	batch := r.waiting[:count]
	r.waiting = slices.Clone(r.waiting[count:])
	r.isUrgent = len(r.waiting) > 0
	return batch
}

func (r *reporter) deliver(ctx context.Context, batch []*attempt) {
	request := &pb.CompleteRunsRequest{Namespace: r.client.namespace}
	for _, a := range batch {
		request.Results = append(request.Results, a.result)
	}
	for failures := 1; ; failures++ {
		call, cancel := context.WithTimeout(ctx, reportCallTimeout)
		response, err := r.client.direct.CompleteRuns(call, request)
		cancel()
		switch code := status.Code(err); {
		case err == nil:
			r.logAnswers(batch, response.Answers)
			r.worker.forget(batch)
			return
		case ctx.Err() != nil:
			return
		case code == codes.Unauthenticated || code == codes.PermissionDenied || errors.Is(err, transport.ErrClosed):
			r.worker.fail(err)
			return
		case !isPassing(code, request):
			r.isolate(ctx, batch, err)
			return
		case failures == 3:
			r.client.logger.Warn("detent: results are waiting for a server", "error", err)
		}
		transport.BackOff(ctx, failures)
	}
}

// isPassing says whether the same call may succeed later. ResourceExhausted is a busy server, unless a result is too large.
func isPassing(code codes.Code, request *pb.CompleteRunsRequest) bool {
	if code == codes.ResourceExhausted {
		return proto.Size(request.Results[0]) <= maxCallBytes
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded
}

func (r *reporter) logAnswers(batch []*attempt, answers []*pb.CompleteRunsResponse_Answer) {
	for index, answer := range answers[:min(len(answers), len(batch))] {
		a := batch[index]
		if answer.Warning != "" {
			runLogger(r.client.logger, a).Warn("detent: part of a result was not applied", "error", answer.Warning)
		}
		if answer.Status == pb.ResultStatus_RESULT_STATUS_STALE && a.result.GetInterrupted() == nil {
			runLogger(r.client.logger, a).Warn("detent: the result came too late: the attempt had timed out or been lost")
		}
	}
}

// isolate halves a refused batch until the result at fault is alone, so that it cannot hold up the others.
func (r *reporter) isolate(ctx context.Context, batch []*attempt, err error) {
	if half := len(batch) / 2; half > 0 {
		r.deliver(ctx, batch[:half])
		r.deliver(ctx, batch[half:])
		return
	}
	a := batch[0]
	runLogger(r.client.logger, a).Error("detent: the result was refused", "error", err)
	switch code := status.Code(err); {
	case code != codes.InvalidArgument && code != codes.ResourceExhausted:
		// The server failed, and may recover, so the result is kept.
		time.AfterFunc(transport.LongestBackOff, func() { r.add(a) })
	case len(a.result.SetData) > 0:
		// The work was done, so the outcome matters more than the data.
		a.result.SetData = nil
		r.add(a)
	case a.result.GetSnoozed() != nil || a.result.GetFailed().GetRetryAfter() != nil:
		// The delay is all that is left to refuse.
		a.result.Outcome = &pb.RunResult_Failed_{Failed: failureOf(err)}
		r.add(a)
	default:
		r.worker.forget(batch)
	}
}

func runLogger(logger *slog.Logger, a *attempt) *slog.Logger {
	job := a.fired.JobKey.GetGroup() + "/" + a.fired.JobKey.GetName()
	return logger.With("handler", a.fired.Handler, "job", job, "run", a.fired.RunId, "attempt", a.fired.Attempt)
}
