package dev.detent;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Makes edits inside your own MySQL transaction, through the table DETENT_INBOX. It calls no server. It is immutable,
 * so one can serve the whole application.
 */
public final class Inbox {
  private static final JsonFormat.Printer PRINTER = JsonFormat.printer().omittingInsignificantWhitespace();

  private final String schema;
  private final String namespace;
  private final Json json;

  /** An INSERT, and the values of its placeholders. */
  public record Statement(String sql, List<String> values) {}

  /** The database refused an INSERT. The cause is the driver's exception. */
  public static final class InsertException extends RuntimeException {
    private static final long serialVersionUID = 1;

    InsertException(SQLException cause) {
      super("cannot write to Detent's inbox: " + cause.getMessage(), cause);
    }
  }

  /** For the namespace "default", with Detent's tables in the connection's own schema. */
  public Inbox() {
    this("", Detent.DEFAULT_NAMESPACE, Json.DEFAULT);
  }

  Inbox(String schema, String namespace, Json json) {
    this.schema = schema;
    this.namespace = namespace;
    this.json = json;
  }

  /** Names the schema that holds Detent's tables. Empty means the connection's own. */
  public Inbox withSchema(String name) {
    return new Inbox(name.strip(), namespace, json);
  }

  public Inbox withNamespace(String name) {
    return new Inbox(schema, Detent.namespaceOf(name), json);
  }

  public Inbox withJson(Json library) {
    return new Inbox(schema, namespace, library);
  }

  /** Edits that take effect if, and only if, the transaction that is open on this connection commits. */
  public JobScheduler on(Connection connection) {
    return new JobScheduler(json) {
      @Override
      public void submit(Message request) {
        insert(connection, statement(request));
      }
    };
  }

  /**
   * The INSERT for one request, for any database library.
   *
   * @throws IllegalArgumentException if the request lacks something, or is not one that the inbox takes
   */
  public Statement statement(Message request) {
    String command = Commands.nameOf(request);
    InboxChecks.check(request);
    String own = (String) request.getField(request.getDescriptorForType().findFieldByName("namespace"));
    String table = (schema.isEmpty() ? "" : "`" + schema.replace("`", "``") + "`.") + "DETENT_INBOX";
    try {
      return new Statement(
          "INSERT INTO " + table + " (SCHED_NAME, COMMAND, REQUEST) VALUES (?, ?, ?)",
          List.of(own.isEmpty() ? namespace : own, command, PRINTER.print(request)));
    } catch (InvalidProtocolBufferException error) {
      throw new IllegalArgumentException("the request cannot be written as JSON", error);
    }
  }

  private static void insert(Connection connection, Statement statement) {
    try {
      if (connection.getAutoCommit()) {
        throw new IllegalStateException("the connection has no transaction to join: call setAutoCommit(false) first");
      }
      try (var insert = connection.prepareStatement(statement.sql)) {
        for (int index = 0; index < statement.values.size(); index++) {
          insert.setString(index + 1, statement.values.get(index));
        }
        insert.executeUpdate();
      }
    } catch (SQLException error) {
      throw new InsertException(error);
    }
  }
}
