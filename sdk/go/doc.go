// Package detent schedules and handles jobs on a Detent server.
//
// A [Kind] ties a handler's name to the type of its data. A [Client] has the whole API, a [Worker] runs handlers, and
// an [Inbox] edits jobs inside the caller's own database transaction. Package detenttest is for your own tests.
package detent
