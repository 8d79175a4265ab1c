// The driver for the conformance suite and the benchmarks. test/conformance/driver.ts says what it must do.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"google.golang.org/grpc/status"

	"detent"
)

const day = 24 * time.Hour

func main() {
	ctx, command, args := context.Background(), os.Args[1], os.Args[2:]
	switch command {
	case "produce":
		client := connect()
		produce(args[0], args[1], unixTime(args[2]), editor{
			schedule:   func(job detent.Job) { must(client.Schedule(ctx, job)) },
			reschedule: func(key detent.Key, trigger detent.Trigger) { must(client.Reschedule(ctx, key, trigger)) },
			remove:     func(key detent.Key) { must(client.Delete(ctx, key)) },
		})
	case "inbox":
		produceThroughInbox(ctx, args[0], args[1], unixTime(args[2]))
	case "work":
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
		defer stop()
		worker := detent.Worker{Client: connect(), Capacity: 4, Handlers: []detent.Handler{detent.Kind[orders](args[0]).Handler(act)}}
		if len(args) > 1 {
			worker.Grace = max(time.Duration(number(args[1]))*time.Millisecond, time.Nanosecond)
		}
		check(worker.Run(ctx))
	case "bench-work":
		handler := detent.Handler{Name: args[0], Func: func(context.Context, *detent.Run) error { return nil }}
		check(detent.Worker{Client: connect(), Capacity: number(args[1]), Handlers: []detent.Handler{handler}}.Run(ctx))
	case "bench-schedule":
		client := connect()
		for round, count := range args[2:] {
			scheduleMany(ctx, client, args[0], number(args[1]), round, number(count))
		}
	default:
		check(errors.New("unknown command " + command))
	}
}

func connect() *detent.Client {
	return must(detent.NewClient(detent.Config{
		Servers:   []string{os.Getenv("DETENT_SERVER")},
		Namespace: os.Getenv("DETENT_NAMESPACE"),
		Token:     os.Getenv("DETENT_TOKEN"),
	}))
}

type editor struct {
	schedule   func(detent.Job)
	reschedule func(detent.Key, detent.Trigger)
	remove     func(detent.Key)
}

func produce(name, handler string, at time.Time, edit editor) {
	for _, key := range []detent.Key{{Name: name}, {Name: name + "-deleted"}} {
		edit.schedule(detent.Kind[orders](handler).Job(key, orders{Say: "안녕 🌍"}, detent.Trigger{At: at.Add(day)}))
		edit.reschedule(key, detent.Trigger{At: at})
	}
	edit.remove(detent.Key{Name: name + "-deleted"})
}

func produceThroughInbox(ctx context.Context, name, handler string, at time.Time) {
	address := must(url.Parse(os.Getenv("DETENT_DATABASE")))
	db := must(sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s", address.User.Username(), address.Host, address.Path)))
	inbox := detent.Inbox{Namespace: os.Getenv("DETENT_NAMESPACE")}
	tx := must(db.Begin())
	edit := editor{
		schedule:   func(job detent.Job) { check(inbox.Schedule(ctx, tx, job)) },
		reschedule: func(key detent.Key, trigger detent.Trigger) { check(inbox.Reschedule(ctx, tx, key, trigger)) },
		remove:     func(key detent.Key) { check(inbox.Delete(ctx, tx, key)) },
	}
	produce(name+"-rolled-back", handler, at, edit)
	check(tx.Rollback())

	tx = must(db.Begin())
	for _, job := range []detent.Job{{Key: detent.Key{Name: name}}, {Handler: handler}} {
		job.Triggers = []detent.Trigger{{At: at}}
		if err := inbox.Schedule(ctx, tx, job); err != nil {
			fmt.Println("refused", err)
		}
	}
	produce(name, handler, at, edit)
	check(tx.Commit())
}

func scheduleMany(ctx context.Context, client *detent.Client, handler string, callers, round, count int) {
	type data struct {
		Payload string `json:"payload"`
	}
	kind, payload, start := detent.Kind[data](handler), data{strings.Repeat("x", 200)}, time.Now()
	var taken atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for index := taken.Add(1) - 1; index < int64(count); index = taken.Add(1) - 1 {
				key := detent.Key{Name: fmt.Sprintf("job-%d-%d", round, index)}
				must(client.Schedule(ctx, kind.Job(key, payload, detent.Trigger{At: start.Add(day)})))
			}
		})
	}
	group.Wait()
	fmt.Println("scheduled", count, time.Since(start).Milliseconds())
}

func number(text string) int { return must(strconv.Atoi(text)) }

func unixTime(seconds string) time.Time { return time.Unix(int64(number(seconds)), 0) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Println(status.Code(err), err)
		os.Exit(1)
	}
}
