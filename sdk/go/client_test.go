package detent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"detent"
	"detent/detenttest"
	pb "detent/gen/detent/v1"
)

type order struct{ Number int }

const ship detent.Kind[order] = "ship"

var later = detent.Trigger{At: time.Now().Add(24 * time.Hour)}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAgainstAServer(t *testing.T) {
	t.Parallel()
	server := detenttest.StartServer(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	client := must(detent.NewClient(detent.Config{Servers: []string{" http://" + server.Address + "/,\n"}, Namespace: "shop"}))
	defer client.Close()

	t.Run("concurrent calls keep their own answers, and lists page", func(t *testing.T) {
		must(client.Schedule(ctx, ship.Job(detent.Key{Group: "many", Name: "taken"}, order{-1}, later)))
		var group sync.WaitGroup
		for number := range 300 {
			group.Go(func() {
				name := fmt.Sprint(number)
				if number%10 == 0 {
					name = "taken"
				}
				response, err := client.Schedule(ctx, ship.Job(detent.Key{Group: "many", Name: name}, order{number}, later))
				if name == "taken" && detent.Reason(err) != "JOB_EXISTS" || name != "taken" && (err != nil || response.Triggers[0].Key.Name != name) {
					t.Errorf("%s: got %v, %v", name, response, err)
				}
			})
		}
		group.Wait()
		count := 0
		for _, err := range detent.All(ctx, client.ListJobs, &pb.ListJobsRequest{Group: "many", PageSize: 100}, (*pb.ListJobsResponse).GetJobs) {
			count += must(1, err)
		}
		if count != 271 || len(must(server.Client.ListJobs(ctx, &pb.ListJobsRequest{Group: "many"})).Jobs) != 0 {
			t.Errorf("got %d jobs, or some outside the namespace", count)
		}
	})

	t.Run("a request that is sent twice acts twice", func(t *testing.T) {
		key := detent.Key{Name: "twice"}
		must(client.Schedule(ctx, ship.Job(key, order{}, later)))
		request := &pb.RunJobRequest{Key: key.Message()}
		first, second := must(client.RunJob(ctx, request)), must(client.RunJob(ctx, request))
		if first.RunId == second.RunId {
			t.Error("both calls got one run")
		}
	})

	t.Run("every kind of trigger is stored", func(t *testing.T) {
		start := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
		job := ship.Job(detent.Key{Name: "kinds"}, order{},
			detent.Trigger{Start: start, Every: time.Hour},
			detent.Trigger{Start: start, Cron: "0 10 * * *", TimeZone: "Asia/Seoul"},
			detent.Trigger{Start: start, Rule: "FREQ=DAILY;BYHOUR=11", TimeZone: "Asia/Seoul"},
		)
		for hours, trigger := range must(client.Schedule(ctx, job)).Triggers {
			if got := trigger.NextFireTime.AsTime(); got.Sub(start) != time.Duration(hours)*time.Hour {
				t.Errorf("trigger %d fires at %v", hours, got)
			}
		}
		job.Triggers = []detent.Trigger{{At: time.Time{}}}
		if _, err := client.Schedule(ctx, job); status.Code(err) != codes.InvalidArgument {
			t.Errorf("a zero time gave %v", err)
		}
	})

	t.Run("a worker outlives a panic, and continues the trace", func(t *testing.T) {
		otel.SetTextMapPropagator(propagation.TraceContext{})
		scheduling := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled})
		server.Work(t, ship.Handler(func(ctx context.Context, run *detent.Run, data order) error {
			if run.Attempt == 1 {
				panic("boom")
			}
			run.Logf("%d %s %s", data.Number, run.Tenant, trace.SpanContextFromContext(ctx).TraceID())
			return nil
		}))
		cursor := must(must(server.Client.WatchEvents(ctx, &pb.WatchEventsRequest{})).Recv()).Cursor
		job := ship.Job(detent.Key{Name: "traced"}, order{7}, detent.Trigger{At: time.Now()})
		job.Tenant, job.Retry.InitialBackoff = "acme", time.Millisecond
		must(server.Client.Schedule(trace.ContextWithSpanContext(ctx, scheduling), job))

		for event, err := range server.Client.Events(ctx, &pb.WatchEventsRequest{Cursor: cursor}) {
			if must(event, err).Kind != pb.EventKind_EVENT_KIND_ENDED {
				continue
			}
			attempts := must(server.Client.GetRun(ctx, &pb.GetRunRequest{RunId: event.RunId})).Run.Attempts
			if len(attempts) != 2 || attempts[0].Error != "panic: boom" || !strings.Contains(attempts[0].Output, "client_test.go") ||
				attempts[1].Output != fmt.Sprintf("7 acme %s\n", scheduling.TraceID()) {
				t.Errorf("got %v", attempts)
			}
			return
		}
		t.Error("the run did not end")
	})

	t.Run("closing the client ends its worker and its calls", func(t *testing.T) {
		handlers := []detent.Handler{{Name: "idle", Func: returning(nil)}}
		if err := (detent.Worker{Client: client, Handlers: handlers, OnReady: client.Close}).Run(ctx); status.Code(err) != codes.Canceled {
			t.Errorf("the worker gave %v", err)
		}
		if _, err := client.ListJobs(ctx, nil); status.Code(err) != codes.Canceled || errors.Is(err, context.Canceled) {
			t.Errorf("a call gave %v", err)
		}
	})
}
