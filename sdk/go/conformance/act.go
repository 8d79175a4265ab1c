package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"detent"
)

// orders is the data by which the suite tells the handler what to do.
type orders struct {
	Do      string `json:"do,omitempty"`
	Say     string `json:"say,omitempty"`
	Times   int    `json:"times,omitempty"`
	Gate    string `json:"gate,omitempty"`
	Snoozed string `json:"snoozed,omitempty"`
	Ending  string `json:"ending,omitempty"`
}

func act(ctx context.Context, run *detent.Run, data orders) error {
	fmt.Println("started", run.JobKey.Name, run.Attempt, data.Say)
	times := cmp.Or(data.Times, 1)
	switch data.Do {
	case "fail":
		if run.Attempt == 1 {
			return errors.New(strings.Repeat("boom", times))
		}
	case "give-up":
		return detent.Permanent(errors.New("no use"))
	case "end":
		run.EndJob()
	case "snooze":
		if data.Snoozed == "" {
			check(run.SetData(orders{Snoozed: "yes"}))
			return detent.Snooze(100 * time.Millisecond)
		}
	case "oversize":
		check(run.SetData(map[string]string{"large": strings.Repeat("x", 5<<20)}))
	case "print":
		for line := range times {
			run.Logf("line %d %s", line, data.Say)
		}
	case "wait", "beat":
		waitForGate(ctx, run, data)
	case "hang":
		select {}
	}
	if data.Ending == "throw" {
		return errors.New("thrown")
	}
	return nil
}

func waitForGate(ctx context.Context, run *detent.Run, data orders) {
	for round := 0; ; round++ {
		if _, err := os.Stat(data.Gate); err == nil {
			fmt.Println("finished", run.JobKey.Name)
			return
		}
		run.Logf("waiting %d", round)
		select {
		case <-ctx.Done():
			check(run.SetData(map[string]string{"checkpoint": "saved"}))
			fmt.Println("cancelled", run.JobKey.Name)
			return
		case <-time.After(100 * time.Millisecond):
		}
		if data.Do == "beat" {
			run.Heartbeat("halfway")
		}
	}
}
