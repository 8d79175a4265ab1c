package bench;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.task.SchedulableInstance;
import com.github.kagkarlsson.scheduler.task.helper.OneTimeTask;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.zaxxer.hikari.HikariDataSource;
import java.time.Duration;
import java.time.Instant;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * db-scheduler, polling by lock-and-fetch (SKIP LOCKED). It keeps no history. The properties that are read here can be
 * set through JAVA_TOOL_OPTIONS, to try other settings.
 */
final class DbSchedulerPeer implements Peer {
  private static final int THREADS = Integer.getInteger("threads", 50);
  /** How many jobs it holds, as multiples of the threads: it fetches more at the lower mark, up to the upper. */
  private static final int LOWER = Integer.getInteger("lower", 4);
  private static final int UPPER = Integer.getInteger("upper", 20);
  private static final String DRIVER = System.getProperty("driver", "mysql");

  /** Only the index that polling needs: any other would cost each write. */
  private static final String TABLE = """
      CREATE TABLE scheduled_tasks (
        task_name VARCHAR(100) NOT NULL, task_instance VARCHAR(100) NOT NULL, task_data BLOB,
        execution_time DATETIME(6) NOT NULL, picked BOOLEAN NOT NULL, picked_by VARCHAR(50),
        last_success DATETIME(6), last_failure DATETIME(6), consecutive_failures INT, last_heartbeat DATETIME(6),
        version BIGINT NOT NULL, priority SMALLINT,
        PRIMARY KEY (task_name, task_instance), INDEX (execution_time))""";

  private final OneTimeTask<String> task;
  private final Scheduler scheduler;

  DbSchedulerPeer(Mysql mysql, Tally tally) throws Exception {
    mysql.runScript(TABLE);
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(mysql.jdbcUrl(DRIVER, System.getProperty("options",
        "useServerPrepStmts=true&cachePrepStmts=true&useLocalSessionState=true&rewriteBatchedStatements=true")));
    pool.setDriverClassName(DRIVER.equals("mysql") ? "com.mysql.cj.jdbc.Driver" : "org.mariadb.jdbc.Driver");
    pool.setUsername(mysql.user());
    pool.setPassword(mysql.password());
    pool.setMaximumPoolSize(THREADS + 2);
    pool.setTransactionIsolation("TRANSACTION_READ_COMMITTED");

    task = Tasks.oneTime("report", String.class)
        .execute((job, run) -> tally.record(job.getId(), run.getExecution().executionTime.toEpochMilli()));
    var builder = Scheduler.create(pool, task)
        .threads(THREADS)
        .pollingInterval(Duration.ofMillis(100))
        .alwaysPersistTimestampInUTC();
    if (Boolean.getBoolean("fetch")) builder.pollUsingFetch(LOWER, UPPER);
    else builder.pollUsingLockAndFetch(LOWER, UPPER);
    scheduler = builder.build();
  }

  @Override
  public void schedule(int job, Instant due) {
    scheduler.scheduleIfNotExists(instance(job, due));
  }

  @Override
  public void scheduleAll(int first, int end, IntFunction<Instant> due) {
    scheduler.scheduleBatch(
        IntStream.range(first, end).<SchedulableInstance<?>>mapToObj(job -> instance(job, due.apply(job))).toList());
  }

  @Override
  public void start() {
    scheduler.start();
  }

  @Override
  public String jobTable() {
    return "scheduled_tasks";
  }

  @Override
  public String unfinishedTable() {
    return jobTable();
  }

  private SchedulableInstance<String> instance(int job, Instant due) {
    return SchedulableInstance.of(task.instance(Tally.nameOf(job), DATA), due);
  }
}
