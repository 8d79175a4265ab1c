package detent

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "detent/gen/detent/v1"
)

func TestTheInboxRefusesAMalformedRequest(t *testing.T) {
	job := func(change func(*Job)) proto.Message {
		job := Job{Key: Key{Name: "a"}, Handler: "h", Triggers: []Trigger{{Every: time.Hour}}}
		change(&job)
		request, err := job.Request()
		if err != nil {
			t.Fatal(err)
		}
		return request
	}
	for cause, request := range map[string]proto.Message{
		"job.handler: is required":      job(func(j *Job) { j.Handler = "" }),
		"job.key.name: is required":     job(func(j *Job) { j.Key.Name = "" }),
		"triggers: give at least one":   job(func(j *Job) { j.Triggers = nil }),
		"job.timeout: must not be":      job(func(j *Job) { j.Timeout = -1 }),
		"invalid UTF-8":                 job(func(j *Job) { j.Description = "\xff" }),
		"triggers[0].once.at: must be":  job(func(j *Job) { j.Triggers[0] = Trigger{At: time.Unix(1900000000000, 0)} }),
		"trigger.schedule: is required": &pb.AddTriggerRequest{JobKey: &pb.Key{Name: "a"}, Trigger: &pb.Trigger{}},
		"jobs[0].job: is required":      &pb.ReplaceGroupRequest{Group: "g", Jobs: []*pb.ScheduleJobRequest{nil}},
		"target: names nothing":         &pb.PauseRequest{Target: &pb.Target{Target: &pb.Target_Group{}}},
		"key: is required":              (*pb.DeleteJobRequest)(nil),
		"not a *detentv1.GetJobRequest": &pb.GetJobRequest{},
		"not a <nil>":                   nil,
	} {
		if _, _, err := (Inbox{}).Statement(request); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestEveryInboxCommandIsChecked(t *testing.T) {
	commands := new(pb.InboxCommand).ProtoReflect()
	fields := commands.Descriptor().Fields()
	for index := range fields.Len() {
		empty := commands.NewField(fields.Get(index)).Message().Interface()
		if _, _, err := (Inbox{}).Statement(empty); err == nil {
			t.Errorf("an empty %T was taken", empty)
		}
	}
}

func TestTheInboxStatement(t *testing.T) {
	query, arguments, err := Inbox{Schema: "a`b", Namespace: "ours"}.Statement(&pb.ResumeRequest{Namespace: "theirs", All: true})
	if err != nil || !strings.HasPrefix(query, "INSERT INTO `a``b`.DETENT_INBOX ") || arguments[0] != "theirs" || arguments[1] != "Resume" {
		t.Errorf("got %s, %v, %v", query, arguments, err)
	}
}
