// Example schedules a job, handles it, and exits.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"detent"
	pb "detent/gen/detent/v1"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	client, err := detent.NewClient(detent.Config{Target: cmp.Or(os.Getenv("DETENT_SERVER"), "localhost:7420")})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	job := &pb.Job{Key: &pb.Key{Name: "greet-" + rand.Text()}, Handler: "greet-go", Data: map[string]string{"name": "world"}}
	if _, err := client.ScheduleJob(ctx, job, detent.Once(time.Now().Add(time.Second))); err != nil {
		log.Fatal(err)
	}

	greet := func(ctx context.Context, run *detent.Run) error {
		fmt.Printf("Hello, %s!\n", run.Data["name"])
		stop() // A real worker stays until SIGTERM.
		return nil
	}
	worker := detent.Worker{Client: client, Handlers: map[string]detent.Handler{"greet-go": greet}}
	if err := worker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
