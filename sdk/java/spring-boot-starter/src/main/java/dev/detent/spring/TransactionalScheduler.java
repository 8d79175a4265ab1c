package dev.detent.spring;

import com.google.protobuf.Message;
import dev.detent.Inbox;
import dev.detent.JobScheduler;
import dev.detent.Json;
import java.sql.Connection;
import javax.sql.DataSource;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Writes an edit to the inbox while a Spring transaction is open, and otherwise calls the server. */
public final class TransactionalScheduler extends JobScheduler {
  private final JobScheduler direct;
  private final Inbox inbox;
  private final JdbcTemplate jdbc;

  /** The data source is the one whose transactions are joined, and must reach Detent's tables. */
  public TransactionalScheduler(JobScheduler direct, Inbox inbox, DataSource dataSource, Json json) {
    super(json);
    this.direct = direct;
    this.inbox = inbox;
    // A transaction manager binds its connection to the proxy's target.
    jdbc = new JdbcTemplate(
        dataSource instanceof TransactionAwareDataSourceProxy proxy ? proxy.getTargetDataSource() : dataSource);
  }

  @Override
  public void submit(Message request) {
    if (!isInTransaction()) {
      direct.submit(request);
      return;
    }
    var statement = inbox.statement(request);
    if (!isOnOurDataSource()) {
      throw new IllegalStateException("The open transaction is not on the DataSource of Detent's inbox, so this edit"
          + " cannot join it. Define a TransactionalScheduler bean for its DataSource, or call Detent itself");
    }
    jdbc.update(statement.sql(), statement.values().toArray());
  }

  /** An AFTER_COMMIT listener still sees a transaction, although it is over. Synchronization has ended by then. */
  private static boolean isInTransaction() {
    return TransactionSynchronizationManager.isActualTransactionActive()
        && TransactionSynchronizationManager.isSynchronizationActive();
  }

  private boolean isOnOurDataSource() {
    return TransactionSynchronizationManager.hasResource(jdbc.getDataSource())
        && Boolean.FALSE.equals(jdbc.execute((ConnectionCallback<Boolean>) Connection::getAutoCommit));
  }
}
