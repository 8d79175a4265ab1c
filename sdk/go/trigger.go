package detent

import (
	"errors"
	"fmt"
	"time"

	pb "detent/gen/detent/v1"
)

// Trigger is one schedule of a job. It has the everyday fields of [pb.Trigger], which describes them.
// Set exactly one of At, Every, Cron and Rule.
type Trigger struct {
	// At fires once. A time in the past fires at once.
	At time.Time
	// Every fires at Start, and then after each such length of time.
	Every time.Duration
	// Cron is a Unix or Quartz cron expression.
	Cron string
	// Rule is an RFC 5545 recurrence rule, such as "FREQ=WEEKLY;BYDAY=MO,WE", which counts from Start.
	Rule string
	// TimeZone is the IANA name of the zone for Cron or Rule. Default: UTC.
	TimeZone string

	// Key is the job's by default.
	Key        Key
	Start, End time.Time
	Jitter     time.Duration
	Calendar   string
	Misfire    pb.MisfirePolicy
	Priority   *int32
	// Data is laid over the job's, and has the same form.
	Data any
}

// Message gives the trigger as the API's requests take it.
func (t Trigger) Message() (*pb.Trigger, error) {
	data, err := encodeData(t.Data)
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	message := &pb.Trigger{
		StartTime: optionalTime(t.Start),
		EndTime:   optionalTime(t.End),
		Jitter:    optionalDuration(t.Jitter),
		Calendar:  t.Calendar,
		Priority:  t.Priority,
		Data:      data,
	}
	if t.Key != (Key{}) {
		message.Key = t.Key.Message()
	}
	if t.Misfire != 0 {
		message.Misfire = &pb.Misfire{Policy: t.Misfire}
	}
	schedules := 0
	if !t.At.IsZero() {
		schedules++
		message.Schedule = &pb.Trigger_Once{Once: &pb.OnceSchedule{At: optionalTime(t.At)}}
	}
	if t.Every != 0 {
		schedules++
		message.Schedule = &pb.Trigger_Interval{Interval: &pb.IntervalSchedule{Every: optionalDuration(t.Every)}}
	}
	if t.Cron != "" {
		schedules++
		message.Schedule = &pb.Trigger_Cron{Cron: &pb.CronSchedule{Expression: t.Cron, TimeZone: t.TimeZone}}
	}
	if t.Rule != "" {
		schedules++
		message.Schedule = &pb.Trigger_Recurrence{Recurrence: &pb.RecurrenceSchedule{Rule: t.Rule, TimeZone: t.TimeZone}}
	}
	if schedules != 1 {
		return nil, fmt.Errorf("set exactly one of At, Every, Cron and Rule, not %d; a zero time is not set", schedules)
	}
	if t.TimeZone != "" && t.Cron == "" && t.Rule == "" {
		return nil, errors.New("a TimeZone applies only to Cron and Rule")
	}
	return message, nil
}

func (t Trigger) replacing(key Key) (*pb.RescheduleJobRequest, error) {
	message, err := t.Message()
	if err != nil {
		return nil, invalid("trigger", err)
	}
	return &pb.RescheduleJobRequest{TriggerKey: key.Message(), Trigger: message}, nil
}
