// Reminders stores a task with its reminder in one transaction, and sends reminders until SIGTERM.
//
// DATABASE is the service's own MySQL DSN, and DETENT_SCHEMA is the schema that holds Detent's tables on that server.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"detent"
)

type Reminder struct {
	TaskID   int64     `json:"taskId"`
	Deadline time.Time `json:"deadline"`
}

const Remind detent.Kind[Reminder] = "remind"

func reminderJob(taskID int64, deadline time.Time) detent.Job {
	key := detent.Key{Group: "tasks", Name: strconv.FormatInt(taskID, 10)}
	job := Remind.Job(key, Reminder{taskID, deadline}, detent.Trigger{At: deadline.Add(-time.Hour)})
	job.Timeout = time.Minute
	job.Replace = true
	return job
}

func setDeadline(ctx context.Context, db *sql.DB, taskID int64, deadline time.Time) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, "REPLACE INTO tasks (id, deadline) VALUES (?, ?)", taskID, deadline); err != nil {
		return err
	}
	inbox := detent.Inbox{Schema: os.Getenv("DETENT_SCHEMA")}
	if err := inbox.Schedule(ctx, tx, reminderJob(taskID, deadline)); err != nil {
		return err
	}
	return tx.Commit()
}

func remind(ctx context.Context, run *detent.Run, reminder Reminder) error {
	if time.Now().After(reminder.Deadline) {
		return detent.Permanent(fmt.Errorf("task %d is already overdue", reminder.TaskID))
	}
	fmt.Printf("Task %d is due soon.\n", reminder.TaskID)
	run.Logf("reminded of task %d", reminder.TaskID)
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	db, err := sql.Open("mysql", os.Getenv("DATABASE"))
	if err != nil {
		log.Fatal(err)
	}
	if err := setDeadline(ctx, db, 42, time.Now().Add(time.Hour)); err != nil {
		log.Fatal(err)
	}

	client, err := detent.NewClient(detent.Config{Servers: []string{os.Getenv("DETENT_SERVER")}, Token: os.Getenv("DETENT_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	worker := detent.Worker{Client: client, Handlers: []detent.Handler{Remind.Handler(remind)}, Capacity: 50}
	if err := worker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
