// Quickstart schedules a job, handles it, and exits.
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
)

type Greeting struct {
	Name string `json:"name"`
}

const Greet detent.Kind[Greeting] = "greet-go"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	client, err := detent.NewClient(detent.Config{Servers: []string{cmp.Or(os.Getenv("DETENT_SERVER"), "localhost:7420")}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	job := Greet.Job(detent.Key{Name: rand.Text()}, Greeting{Name: "world"}, detent.Trigger{At: time.Now().Add(time.Second)})
	if _, err := client.Schedule(ctx, job); err != nil {
		log.Fatal(err)
	}

	greet := Greet.Handler(func(ctx context.Context, run *detent.Run, greeting Greeting) error {
		fmt.Printf("Hello, %s!\n", greeting.Name)
		stop() // A real worker stays until SIGTERM.
		return nil
	})
	worker := detent.Worker{Client: client, Handlers: []detent.Handler{greet}}
	if err := worker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
