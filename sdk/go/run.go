package detent

import (
	"errors"
	"fmt"
	"maps"
	"time"

	pb "detent/gen/detent/v1"
)

var errAttemptOver = errors.New("detent: the attempt is over, and its result is already on its way")

// Run is one attempt of a run, as its handler sees it. Its methods are safe for concurrent use.
type Run struct {
	// ID is the same across attempts, so it serves as an idempotency key.
	ID string
	// Attempt counts from 1.
	Attempt            int
	Handler            string
	JobKey, TriggerKey Key
	Tenant             string
	ScheduledTime      time.Time
	// Data is the job's, with the trigger's laid over it.
	Data    map[string]string
	Payload []byte
	// Version is the caller's version of the job at delivery, if it has one.
	Version *int64

	attempt *attempt
}

// Heartbeat restarts the attempt's timeout and records its progress. It does not wait, and may be called often.
func (r *Run) Heartbeat(progress string) { r.attempt.heartbeat(&progress) }

// Write adds to the attempt's output, which GetRun shows within about a second. Past 64 KiB both ends are kept.
// It restarts no timeout, never fails, and does nothing once the attempt is over.
func (r *Run) Write(data []byte) (int, error) {
	r.attempt.write(data)
	return len(data), nil
}

// Logf adds a line to the attempt's output.
func (r *Run) Logf(format string, values ...any) {
	r.attempt.write(append(fmt.Appendf(nil, format, values...), '\n'))
}

// SetData sets entries of the job's data for later attempts and runs, whether this one succeeds or fails.
// It takes a struct or a map, as [Job] does.
func (r *Run) SetData(entries any) error {
	data, err := encodeData(entries)
	if err != nil {
		return fmt.Errorf("detent: SetData: %w", err)
	}
	return r.attempt.draft(func(result *pb.RunResult) {
		if result.SetData == nil {
			result.SetData = map[string]string{}
		}
		maps.Copy(result.SetData, data)
	})
}

// EndTrigger makes the trigger that fired this run fire no more. It does nothing once the attempt is over.
func (r *Run) EndTrigger() { r.end(pb.EndScope_END_SCOPE_TRIGGER) }

// EndJob makes all the triggers of this run's job fire no more. It does nothing once the attempt is over.
func (r *Run) EndJob() { r.end(pb.EndScope_END_SCOPE_JOB) }

func (r *Run) end(scope pb.EndScope) {
	_ = r.attempt.draft(func(result *pb.RunResult) { result.End = max(result.End, scope) })
}
