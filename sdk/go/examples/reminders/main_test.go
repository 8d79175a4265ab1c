package main

import (
	"testing"
	"time"

	"detent"
	"detent/detenttest"
	pb "detent/gen/detent/v1"
)

func TestAnOverdueTaskIsNotRetried(t *testing.T) {
	job := reminderJob(42, time.Now().Add(-time.Minute))
	if result := detenttest.Handle(t.Context(), t, Remind.Handler(remind), job); !result.Permanent {
		t.Errorf("got %+v", result)
	}
}

func TestAReminderIsSent(t *testing.T) {
	ctx, server := t.Context(), detenttest.StartServer(t)
	client := server.Client
	server.Work(t, Remind.Handler(remind))
	if _, err := client.Schedule(ctx, reminderJob(42, time.Now().Add(time.Hour))); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		request := &pb.ListRunsRequest{Group: "tasks"}
		for run, err := range detent.All(ctx, client.ListRuns, request, (*pb.ListRunsResponse).GetRuns) {
			if err != nil {
				t.Fatal(err)
			}
			if run.State == pb.RunState_RUN_STATE_SUCCEEDED {
				return
			}
		}
	}
	t.Fatal("no run has succeeded")
}
