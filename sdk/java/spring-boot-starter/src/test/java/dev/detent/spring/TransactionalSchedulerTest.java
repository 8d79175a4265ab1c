package dev.detent.spring;

import static dev.detent.Keys.key;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.Message;
import dev.detent.Inbox;
import dev.detent.Json;
import dev.detent.TestScheduler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.transaction.support.TransactionTemplate;

/** The edits that must not reach the inbox. test/artifacts/java.test.ts has those that do, on MySQL. */
class TransactionalSchedulerTest {
  private final TestScheduler direct = new TestScheduler();
  private final TransactionalScheduler scheduler =
      new TransactionalScheduler(direct, new Inbox(), idleDataSource(), Json.DEFAULT);

  @Test
  void outsideATransactionAnEditIsACall() {
    scheduler.delete(key("k"));
    assertEquals(1, direct.requests(Message.class).size());
  }

  @Test
  void aTransactionOnAnotherDataSourceIsRefused() {
    var other = new TransactionTemplate(new DataSourceTransactionManager(idleDataSource()));
    var error = assertThrows(
        IllegalStateException.class, () -> other.executeWithoutResult(status -> scheduler.delete(key("k"))));
    assertTrue(error.getMessage().contains("not on the DataSource"), error.getMessage());
    assertEquals(0, direct.requests(Message.class).size());
  }

  /** Its connection can begin and end a transaction, and nothing else. */
  private static DataSource idleDataSource() {
    var connection = Proxy.newProxyInstance(
        Connection.class.getClassLoader(),
        new Class<?>[] {Connection.class},
        (proxy, method, arguments) -> method.getReturnType() == boolean.class ? false : null);
    return new SingleConnectionDataSource((Connection) connection, true);
  }
}
