package detenttest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"detent"
)

// Server is a real server with an empty database in memory.
type Server struct {
	// Address is host:port, for the code under test.
	Address string
	Client  *detent.Client
}

// StartServer runs `detent serve` on a free port until the test ends. It runs the program that DETENT_COMMAND names, or
// else `detent` from PATH.
func StartServer(t testing.TB) Server {
	t.Helper()
	command := exec.Command(cmp.Or(os.Getenv("DETENT_COMMAND"), "detent"), "serve", "--database", "sqlite::memory:", "--port", "0")
	// A developer's own settings must not reach the server.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DETENT_") })
	var complaint strings.Builder
	command.Stderr = &complaint
	logs, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatalf("detenttest: %v; put detent on PATH, or set DETENT_COMMAND", err)
	}
	stop := func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	t.Cleanup(stop)

	address := addressIn(logs)
	if address == "" {
		stop()
		t.Fatalf("detenttest: the server did not start: %s", complaint.String())
	}
	// The server would block once its log had filled the pipe.
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	client, err := detent.NewClient(detent.Config{Servers: []string{address}})
	if err != nil {
		t.Fatalf("detenttest: %v", err)
	}
	t.Cleanup(client.Close)
	return Server{Address: address, Client: client}
}

func addressIn(logs io.Reader) string {
	for lines := bufio.NewScanner(logs); lines.Scan(); {
		var line struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == "listening" {
			return strings.TrimPrefix(line.URL, "http://")
		}
	}
	return ""
}

// Work runs a worker with these handlers until the test ends.
func (s Server) Work(t testing.TB, handlers ...detent.Handler) {
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- detent.Worker{Client: s.Client, Handlers: handlers, Grace: -1}.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Errorf("detenttest: %v", err)
		}
	})
}
