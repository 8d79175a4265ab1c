package detent

// The server refuses a bad inbox command only after the caller has committed, where the caller does not see it. So its
// form is checked before it is inserted. The rules of schedules and the limits stay with the server.

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "detent/gen/detent/v1"
)

// required has the fields and oneofs that each message must have.
var required = map[protoreflect.Name][]protoreflect.Name{
	"ScheduleJobRequest":       {"job"},
	"AddTriggerRequest":        {"job_key", "trigger"},
	"RescheduleJobRequest":     {"trigger_key", "trigger"},
	"UnscheduleJobRequest":     {"trigger_key"},
	"DeleteJobRequest":         {"key"},
	"DeleteGroupRequest":       {"group"},
	"DeleteTenantRequest":      {"tenant"},
	"ReplaceGroupRequest":      {"group"},
	"PauseRequest":             {"target"},
	"RunJobRequest":            {"key"},
	"Key":                      {"name"},
	"Job":                      {"key", "handler"},
	"Trigger":                  {"schedule"},
	"OnceSchedule":             {"at"},
	"IntervalSchedule":         {"every"},
	"CronSchedule":             {"expression"},
	"CalendarIntervalSchedule": {"every", "unit"},
	"DailyWindowSchedule":      {"every"},
	"RecurrenceSchedule":       {"rule"},
}

// checkForm checks a message and those inside it. The prefix is its path, with a dot at the end.
func checkForm(prefix string, message protoreflect.Message) error {
	descriptor := message.Descriptor()
	for _, name := range required[descriptor.Name()] {
		field := descriptor.Fields().ByName(name)
		if field == nil {
			field = message.WhichOneof(descriptor.Oneofs().ByName(name))
		}
		if field == nil || !message.Has(field) {
			return invalid(prefix+string(name), "is required")
		}
	}
	if err := checkValues(prefix, message); err != nil {
		return err
	}
	for index := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(index)
		if field.Message() == nil || field.IsMap() || !message.Has(field) {
			continue
		}
		if err := checkField(prefix+string(field.Name()), field, message.Get(field)); err != nil {
			return err
		}
	}
	return nil
}

func checkField(path string, field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	if !field.IsList() {
		return checkForm(path+".", value.Message())
	}
	for index := range value.List().Len() {
		if err := checkForm(fmt.Sprintf("%s[%d].", path, index), value.List().Get(index).Message()); err != nil {
			return err
		}
	}
	return nil
}

func checkValues(prefix string, message protoreflect.Message) error {
	switch message := message.Interface().(type) {
	case *pb.ScheduleJobRequest:
		if len(message.Triggers) == 0 && !message.Job.Durable {
			return invalid(prefix+"triggers", "give at least one, or make the job durable")
		}
	case *pb.ResumeRequest:
		if message.GetAll() == (message.GetTarget() != nil) {
			return invalid(prefix+"target", "give either a target or all")
		}
	case *pb.Target:
		hasName := message.GetGroup()+message.GetTenant()+message.GetHandler() != ""
		if !hasName && message.GetJob() == nil && message.GetTrigger() == nil && !message.GetWholeNamespace() {
			return invalid(strings.TrimSuffix(prefix, "."), "names nothing")
		}
	case *durationpb.Duration:
		if message.AsDuration() < 0 {
			return invalid(strings.TrimSuffix(prefix, "."), "must not be negative")
		}
	case *timestamppb.Timestamp:
		if !message.IsValid() {
			return invalid(strings.TrimSuffix(prefix, "."), "must be in the years 1 to 9999; check that its seconds are not milliseconds")
		}
	}
	return nil
}
