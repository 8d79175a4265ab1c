package detent

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "detent/gen/detent/v1"
)

// Inbox edits jobs inside the caller's own transaction, through the DETENT_INBOX table. A command takes effect if, and
// only if, that transaction commits. It needs no Client, and its zero value is ready to use.
type Inbox struct {
	// Schema holds Detent's tables. Default: the connection's own.
	Schema string
	// Namespace is for every request that names none. Default: "default".
	Namespace string
}

// Schedule stores a job with its triggers when tx commits.
func (i Inbox) Schedule(ctx context.Context, tx *sql.Tx, job Job) error {
	request, err := job.Request()
	if err != nil {
		return err
	}
	_, err = i.Insert(ctx, tx, request)
	return err
}

// Reschedule replaces one trigger when tx commits.
func (i Inbox) Reschedule(ctx context.Context, tx *sql.Tx, triggerKey Key, trigger Trigger) error {
	request, err := trigger.replacing(triggerKey)
	if err != nil {
		return err
	}
	_, err = i.Insert(ctx, tx, request)
	return err
}

// Delete removes a job when tx commits.
func (i Inbox) Delete(ctx context.Context, tx *sql.Tx, key Key) error {
	_, err := i.Insert(ctx, tx, &pb.DeleteJobRequest{Key: key.Message()})
	return err
}

// Insert adds any request that [pb.InboxCommand] lists. It gives the id of the row, in which Detent records the outcome.
func (i Inbox) Insert(ctx context.Context, tx *sql.Tx, request proto.Message) (int64, error) {
	query, arguments, err := i.Statement(request)
	if err != nil {
		return 0, err
	}
	result, err := tx.ExecContext(ctx, query, arguments...)
	if err != nil {
		return 0, fmt.Errorf("detent: inserting into the inbox: %w", err)
	}
	return result.LastInsertId()
}

// Statement checks a request, and gives its INSERT, for a database library that has no *sql.Tx.
func (i Inbox) Statement(request proto.Message) (query string, arguments []any, err error) {
	command, err := commandOf(request)
	if err != nil {
		return "", nil, err
	}
	if err := checkForm("", request.ProtoReflect()); err != nil {
		return "", nil, err
	}
	encoded, err := protojson.Marshal(request)
	if err != nil {
		return "", nil, invalid("request", err)
	}
	table := "DETENT_INBOX"
	if i.Schema != "" {
		table = "`" + strings.ReplaceAll(i.Schema, "`", "``") + "`." + table
	}
	namespace := cmp.Or(request.(interface{ GetNamespace() string }).GetNamespace(), i.Namespace, defaultNamespace)
	return "INSERT INTO " + table + " (SCHED_NAME, COMMAND, REQUEST) VALUES (?, ?, ?)", []any{namespace, command, string(encoded)}, nil
}

func commandOf(request proto.Message) (string, error) {
	var commands []string
	fields := new(pb.InboxCommand).ProtoReflect().Descriptor().Fields()
	for index := range fields.Len() {
		message := fields.Get(index).Message()
		command := strings.TrimSuffix(string(message.Name()), "Request")
		if message.FullName() == proto.MessageName(request) {
			return command, nil
		}
		commands = append(commands, command)
	}
	return "", invalid("request", fmt.Sprintf("the inbox takes the requests of %s; not a %T", strings.Join(commands, ", "), request))
}
