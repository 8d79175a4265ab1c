package detent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

// Worker runs handlers for the runs that a server delivers. Only Client and Handlers are required.
type Worker struct {
	Client   *Client
	Handlers []Handler
	// Capacity is how many handlers run at once. Default: 10.
	Capacity int
	// Name is shown in listings and history. Default: the host's name and the process id.
	Name string
	// Grace is how long a stopping worker lets handlers run before it ends their contexts. Default: 25 s. Negative: none.
	Grace time.Duration
	// OnReady is called once, when a server has first accepted the worker.
	OnReady func()
}

// Run works until ctx ends. It then takes no more work, lets running handlers finish, reports their results, and
// returns nil. Handlers get the values of ctx, but not its end.
//
// It rides out any outage, and returns an error only if the server refuses the worker, as for a bad token, or the client
// is closed. It installs no signal handler: use signal.NotifyContext.
func (w Worker) Run(ctx context.Context) error {
	handlers, err := w.check()
	if err != nil {
		return fmt.Errorf("detent: %w", err)
	}
	host, _ := os.Hostname()
	w.Name = cmp.Or(w.Name, fmt.Sprintf("%s:%d", host, os.Getpid()))
	w.Capacity = cmp.Or(w.Capacity, 10)
	w.Grace = cmp.Or(w.Grace, 25*time.Second)
	if ctx.Err() != nil {
		return nil
	}
	if err := runSession(ctx, w, handlers); err != nil {
		return fmt.Errorf("detent: the worker has stopped: %w", err)
	}
	return nil
}

func (w Worker) check() (map[string]Handler, error) {
	switch {
	case w.Client == nil:
		return nil, errors.New("the worker has no Client")
	case len(w.Handlers) == 0:
		return nil, errors.New("the worker has no Handlers")
	case w.Capacity < 0 || w.Capacity > math.MaxInt32:
		return nil, fmt.Errorf("a worker cannot have the capacity %d", w.Capacity)
	}
	handlers := map[string]Handler{}
	for _, handler := range w.Handlers {
		if _, taken := handlers[handler.Name]; taken {
			return nil, fmt.Errorf("two handlers are named %q", handler.Name)
		}
		if handler.Func == nil {
			return nil, fmt.Errorf("the handler %q has no Func", handler.Name)
		}
		handlers[handler.Name] = handler
	}
	return handlers, nil
}
