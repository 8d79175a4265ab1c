package detent

import (
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "detent/gen/detent/v1"
)

// Key names a job or a trigger within a namespace. An empty Group is "DEFAULT".
type Key struct{ Group, Name string }

// Message gives the key as the API's requests take it.
func (k Key) Message() *pb.Key { return &pb.Key{Group: k.Group, Name: k.Name} }

func keyOf(message *pb.Key) Key { return Key{message.GetGroup(), message.GetName()} }

// Job says what to do and when. It has the everyday fields of [pb.Job] and [pb.ScheduleJobRequest], which describe
// them. A zero field takes the server's default. For the other fields, change what [Job.Request] gives.
type Job struct {
	Key     Key
	Handler string
	// Data is a struct or a map. Each of its JSON fields is one entry of the job's data: text as it is, the rest as JSON.
	Data     any
	Payload  []byte
	Triggers []Trigger

	Tenant        string
	Description   string
	Durable       bool
	Retry         Retry
	Timeout       time.Duration
	DeliverWithin time.Duration
	AtMostOnce    bool
	Overlap       pb.OverlapPolicy

	// Replace overwrites a different definition, which is otherwise refused with JOB_EXISTS.
	Replace  bool
	SkipPast bool
	Version  *int64
}

// Retry is a [pb.RetryPolicy].
type Retry struct {
	MaxAttempts    int32
	InitialBackoff time.Duration
	MaxBackoff     time.Duration
	Multiplier     float64
}

// Request gives the request that stores the job, for ScheduleJob, ScheduleJobs or ReplaceGroup.
func (j Job) Request() (*pb.ScheduleJobRequest, error) {
	data, err := encodeData(j.Data)
	if err != nil {
		return nil, invalid("job.data", err)
	}
	job := &pb.Job{
		Key:           j.Key.Message(),
		Handler:       j.Handler,
		Data:          data,
		Payload:       j.Payload,
		Tenant:        j.Tenant,
		Description:   j.Description,
		Durable:       j.Durable,
		Timeout:       optionalDuration(j.Timeout),
		DeliverWithin: optionalDuration(j.DeliverWithin),
		AtMostOnce:    j.AtMostOnce,
		Overlap:       j.Overlap,
	}
	if j.Retry != (Retry{}) {
		job.Retry = &pb.RetryPolicy{
			MaxAttempts:    j.Retry.MaxAttempts,
			InitialBackoff: optionalDuration(j.Retry.InitialBackoff),
			MaxBackoff:     optionalDuration(j.Retry.MaxBackoff),
			Multiplier:     j.Retry.Multiplier,
		}
	}
	request := &pb.ScheduleJobRequest{Job: job, Replace: j.Replace, SkipPast: j.SkipPast, Version: j.Version}
	for index, trigger := range j.Triggers {
		message, err := trigger.Message()
		if err != nil {
			return nil, invalid(fmt.Sprintf("triggers[%d]", index), err)
		}
		request.Triggers = append(request.Triggers, message)
	}
	return request, nil
}

// invalid has the code that the server would have given.
func invalid(field string, cause any) error {
	return status.Errorf(codes.InvalidArgument, "%s: %v", field, cause)
}

func optionalDuration(duration time.Duration) *durationpb.Duration {
	if duration == 0 {
		return nil
	}
	return durationpb.New(duration)
}

func optionalTime(instant time.Time) *timestamppb.Timestamp {
	if instant.IsZero() {
		return nil
	}
	return timestamppb.New(instant)
}
