package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.IntFunction;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.Scheduler;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;

/** Clustered Quartz on its JDBC store. Its settings, in quartz.properties, give about twice its default rate. */
public final class QuartzPeer implements Peer {
  private static Tally tally;
  private final Scheduler scheduler;
  private final boolean daily;

  public static final class Report implements Job {
    @Override
    public void execute(JobExecutionContext run) {
      tally.record(run.getJobDetail().getKey().getName(), run.getScheduledFireTime().getTime());
    }
  }

  QuartzPeer(Mysql mysql, Tally tally, boolean daily) throws Exception {
    QuartzPeer.tally = tally;
    this.daily = daily;
    try (var tables = Scheduler.class.getResourceAsStream("impl/jdbcjobstore/tables_mysql_innodb.sql")) {
      mysql.runScript(new String(tables.readAllBytes(), UTF_8));
    }
    Properties settings = new Properties();
    settings.load(QuartzPeer.class.getResourceAsStream("/quartz.properties"));
    settings.put("org.quartz.dataSource.db.URL", mysql.jdbcUrl("mariadb", "useServerPrepStmts=true"));
    settings.put("org.quartz.dataSource.db.user", mysql.user());
    settings.put("org.quartz.dataSource.db.password", mysql.password());
    scheduler = new StdSchedulerFactory(settings).getScheduler();
  }

  @Override
  public void schedule(int job, Instant due) throws Exception {
    scheduler.scheduleJob(detail(job), trigger(job, due));
  }

  @Override
  public void scheduleAll(int first, int end, IntFunction<Instant> due) throws Exception {
    Map<JobDetail, Set<? extends Trigger>> jobs = new HashMap<>();
    for (int job = first; job < end; job++) jobs.put(detail(job), Set.of(trigger(job, due.apply(job))));
    scheduler.scheduleJobs(jobs, false);
  }

  @Override
  public void start() throws Exception {
    scheduler.start();
  }

  @Override
  public String jobTable() {
    return "QRTZ_JOB_DETAILS";
  }

  @Override
  public String unfinishedTable() {
    return "QRTZ_FIRED_TRIGGERS";
  }

  private static JobDetail detail(int job) {
    return JobBuilder.newJob(Report.class)
        .withIdentity(Tally.nameOf(job))
        .usingJobData("payload", DATA)
        .requestRecovery()
        .build();
  }

  private Trigger trigger(int job, Instant due) {
    Date at = Date.from(due);
    var trigger = TriggerBuilder.newTrigger().withIdentity("trigger-" + job).startAt(at);
    if (daily) trigger.withSchedule(CronScheduleBuilder.cronSchedule("%1$tS %1$tM %1$tH * * ?".formatted(at)));
    return trigger.build();
  }
}
