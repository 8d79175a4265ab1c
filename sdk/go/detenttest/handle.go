// Package detenttest helps to test code that uses Detent: a handler with no server, and the rest against a real one.
package detenttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"detent"
	pb "detent/gen/detent/v1"
)

// Result is what a worker would have reported.
type Result struct {
	Outcome pb.AttemptOutcome
	// Error is the message of a failure or an interruption.
	Error     string
	Permanent bool
	// Delay is that of a snooze, or of a failure marked by RetryAfter.
	Delay   time.Duration
	SetData map[string]string
	End     pb.EndScope
	Output  string
}

// Succeeded says whether the handler's work counts as done.
func (r Result) Succeeded() bool { return r.Outcome == pb.AttemptOutcome_ATTEMPT_OUTCOME_SUCCEEDED }

// Handle runs a job's first attempt now, with no server. The job's data is encoded and decoded as it would be on its way
// through one, and its Timeout applies. End ctx to interrupt the handler.
func Handle(ctx context.Context, t testing.TB, handler detent.Handler, job detent.Job) Result {
	t.Helper()
	request, err := job.Request()
	if err != nil {
		t.Fatalf("detenttest: %v", err)
	}
	if job.Handler != handler.Name {
		t.Fatalf("detenttest: the job is for the handler %q, not %q", job.Handler, handler.Name)
	}
	return resultOf(handler.Try(ctx, firstAttempt(request)))
}

func firstAttempt(request *pb.ScheduleJobRequest) *pb.FiredRun {
	job := request.Job
	key := &pb.Key{Group: cmp.Or(job.Key.Group, "DEFAULT"), Name: job.Key.Name}
	fired := &pb.FiredRun{
		RunId:         rand.Text(),
		Attempt:       1,
		JobKey:        key,
		TriggerKey:    key,
		Handler:       job.Handler,
		Tenant:        job.Tenant,
		ScheduledTime: timestamppb.Now(),
		Data:          map[string]string{},
		Payload:       job.Payload,
		Timeout:       job.Timeout,
		Version:       request.Version,
	}
	maps.Copy(fired.Data, job.Data)
	if len(request.Triggers) > 0 {
		trigger := request.Triggers[0]
		maps.Copy(fired.Data, trigger.Data)
		fired.TriggerKey = cmp.Or(trigger.Key, key)
		fired.ScheduledTime = cmp.Or(trigger.GetOnce().GetAt(), fired.ScheduledTime)
	}
	return fired
}

func resultOf(reported *pb.RunResult) Result {
	result := Result{
		Outcome: pb.AttemptOutcome_ATTEMPT_OUTCOME_SUCCEEDED,
		SetData: reported.SetData,
		End:     reported.End,
		Output:  textOf(reported.OutputChunks),
	}
	switch outcome := reported.Outcome.(type) {
	case *pb.RunResult_Failed_:
		result.Outcome = pb.AttemptOutcome_ATTEMPT_OUTCOME_FAILED
		result.Error, result.Permanent = outcome.Failed.Message, outcome.Failed.Permanent
		result.Delay = outcome.Failed.RetryAfter.AsDuration()
	case *pb.RunResult_Snoozed_:
		result.Outcome, result.Delay = pb.AttemptOutcome_ATTEMPT_OUTCOME_SNOOZED, outcome.Snoozed.Delay.AsDuration()
	case *pb.RunResult_Interrupted_:
		result.Outcome, result.Error = pb.AttemptOutcome_ATTEMPT_OUTCOME_INTERRUPTED, outcome.Interrupted.Message
		if outcome.Interrupted.TimedOut {
			result.Outcome = pb.AttemptOutcome_ATTEMPT_OUTCOME_TIMED_OUT
		}
	}
	return result
}

func textOf(chunks []*pb.OutputChunk) string {
	var text strings.Builder
	for _, chunk := range chunks {
		if missing := chunk.Offset - int64(text.Len()); missing > 0 {
			fmt.Fprintf(&text, "\n[%d bytes left out]\n", missing)
		}
		text.Write(chunk.GetData())
	}
	return text.String()
}
