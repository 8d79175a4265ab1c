// Fills empty Quartz tables (prefix sched_) with one of each kind of thing, and prints each trigger's next fire times
// as Quartz computes them. quartz-dump.kinds.sql and quartz-dump.kinds.json are its results under Quartz 2.3.2:
//
//   cp quartz-dump.kinds.java Kinds.java && javac -cp "$JARS" Kinds.java
//   java -Duser.timezone=America/Los_Angeles -cp "$JARS:." Kinds JDBC_URL

import static org.quartz.CronScheduleBuilder.cronSchedule;

import java.io.*;
import java.math.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import org.quartz.*;
import org.quartz.Calendar;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.calendar.*;
import org.quartz.impl.triggers.SimpleTriggerImpl;
import org.quartz.spi.OperableTrigger;

public class Kinds {
  public static class Work implements Job {
    public void execute(JobExecutionContext context) {}
  }

  public static class Customer implements Serializable {
    String name = "Zoë";
    long id = Long.MAX_VALUE;
    List<String> tags = List.of("a");
  }

  public static class Secret implements Serializable {
    private void writeObject(ObjectOutputStream out) throws IOException {
      out.writeInt(7);
    }
  }

  public static class MoonCalendar extends BaseCalendar {}

  public static class OwnTrigger extends SimpleTriggerImpl {
    public boolean hasAdditionalProperties() {
      return true;
    }
  }

  static final Date START = Date.from(Instant.parse("2040-02-27T00:00:00Z"));
  static final List<TriggerKey> keys = new ArrayList<>();
  static Scheduler quartz;

  public static void main(String[] args) throws Exception {
    Properties settings = new Properties();
    Map.of(
            "scheduler.instanceName", "Kinds",
            "threadPool.threadCount", "2",
            "jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX",
            "jobStore.tablePrefix", "sched_",
            "jobStore.dataSource", "db",
            "dataSource.db.provider", "hikaricp",
            "dataSource.db.driver", "org.mariadb.jdbc.Driver",
            "dataSource.db.URL", args[0],
            "dataSource.db.user", "root")
        .forEach((key, value) -> settings.put("org.quartz." + key, value));
    quartz = new StdSchedulerFactory(settings).getScheduler();
    calendars();
    values();
    for (String zone : List.of("GMT+09:00", "GMT-03:00", "GMT+05:30", "PST", "BST", "IST", "EST", "CTT", "GMT")) {
      add("zone " + zone, trigger().withSchedule(cronSchedule("0 0 9 1 * ?").inTimeZone(TimeZone.getTimeZone(zone))));
    }
    add("days", trigger().withSchedule(CalendarIntervalScheduleBuilder.calendarIntervalSchedule().withIntervalInDays(5)));
    add("begun", trigger().startNow().withSchedule(SimpleScheduleBuilder.repeatHourlyForTotalCount(3, 24 * 7000)));

    JobDetail job = job("spring").build();
    JobDataMap springsData = new JobDataMap(Map.of("jobDetail", job, "kept", "yes"));
    add(job, trigger().usingJobData(springsData).withSchedule(cronSchedule("0 0 9 * * ?")));

    OwnTrigger own = new OwnTrigger();
    own.setKey(new TriggerKey("blob"));
    own.setStartTime(START);
    quartz.scheduleJob(job("blob").build(), own);

    quartz.start();
    Thread.sleep(2000);
    quartz.standby();
    StringJoiner times = new StringJoiner(",\n", "{\n", "\n}");
    for (TriggerKey key : keys) times.add("  \"" + key.getName() + "\": " + nextTimes(quartz.getTrigger(key)));
    System.out.println(times);
    quartz.shutdown();
  }

  static void calendars() throws Exception {
    TimeZone seoul = TimeZone.getTimeZone("Asia/Seoul");
    HolidayCalendar holiday = new HolidayCalendar();
    holiday.addExcludedDate(Date.from(Instant.parse("2040-02-28T20:00:00Z")));
    AnnualCalendar annual = new AnnualCalendar(seoul);
    annual.setDayExcluded(new GregorianCalendar(2020, 1, 29), true);
    annual.setDayExcluded(GregorianCalendar.from(ZonedDateTime.parse("1999-03-02T00:30+09:00[Asia/Seoul]")), true);
    WeeklyCalendar weekly = new WeeklyCalendar(TimeZone.getTimeZone("GMT+09:00"));
    weekly.setDayExcluded(java.util.Calendar.TUESDAY, true);
    MonthlyCalendar monthly = new MonthlyCalendar();
    monthly.setDayExcluded(1, true);
    monthly.setDayExcluded(28, true);
    monthly.setDescription("Closing days");
    DailyCalendar inverted = new DailyCalendar("08:00", "17:30:15:250");
    inverted.setInvertTimeRange(true);
    inverted.setTimeZone(seoul);
    Map<String, Calendar> calendars = new TreeMap<>(Map.of(
        "holiday", holiday,
        "annual", annual,
        "weekly", weekly,
        "monthly", monthly,
        "daily", new DailyCalendar("08:00", "17:00"),
        "inverted", inverted,
        "cron", new CronCalendar(null, "* * 0-11 ? * *", seoul),
        "chain", new DailyCalendar(new CronCalendar(monthly, "* * * ? * FRI"), "01:00", "05:00"),
        "base", new BaseCalendar(weekly),
        "moon", new MoonCalendar()));
    for (var entry : calendars.entrySet()) {
      quartz.addCalendar(entry.getKey(), entry.getValue(), false, false);
      var everySixHours = cronSchedule("0 30 1/6 * * ?").inTimeZone(TimeZone.getTimeZone("UTC"));
      add("calendar " + entry.getKey(), trigger().modifiedByCalendar(entry.getKey()).withSchedule(everySixHours));
    }
  }

  static void values() throws Exception {
    JobDataMap data = new JobDataMap();
    data.put("text", "nul\0 é 한 🚀");
    data.put("char", '한');
    data.put("byte", (Object) (byte) -3);
    data.put("short", (Object) (short) -300);
    data.put("long", Long.MIN_VALUE);
    data.put("float", 0.1f);
    data.put("double", Double.NaN);
    data.put("null", (Object) null);
    data.put("bigInteger", new BigInteger("-123456789012345678901234567890"));
    data.put("bigDecimal", new BigDecimal("-0.050"));
    data.put("uuid", UUID.fromString("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"));
    data.put("uri", java.net.URI.create("https://example.com/a?b=c"));
    data.put("locale", Locale.KOREA);
    data.put("enum", TimeUnit.HOURS);
    data.put("class", String.class);
    data.put("date", START);
    data.put("timestamp", new java.sql.Timestamp(START.getTime() + 123));
    data.put("calendar", GregorianCalendar.from(ZonedDateTime.parse("2040-01-01T09:00+09:00")));
    data.put("instant", Instant.parse("2040-01-02T03:04:05.000006Z"));
    data.put("localDate", LocalDate.parse("2040-01-02"));
    data.put("localTime", LocalTime.MIDNIGHT);
    data.put("localDateTime", LocalDateTime.parse("2040-01-02T03:04"));
    data.put("zoned", ZonedDateTime.parse("2040-01-02T03:04:05.600+09:00[Asia/Seoul]"));
    data.put("offset", OffsetDateTime.parse("2040-01-02T03:04:05-03:30"));
    data.put("duration", Duration.ofMillis(-90_500));
    data.put("period", Period.of(1, 2, 3));
    data.put("yearMonth", YearMonth.of(2040, 2));
    data.put("bytes", new byte[] {1, 2, -1});
    data.put("ints", new int[] {1, 2});
    data.put("strings", new String[] {"a", null});
    List<String> list = List.of("a", "b");
    data.put("lists", new ArrayList<>(List.of(list, new LinkedList<>(list), new Vector<>(list), Arrays.asList("a", "b"),
        new TreeSet<>(list), new LinkedHashSet<>(list), Collections.unmodifiableList(new ArrayList<>(list)))));
    Map<String, Integer> map = Map.of("k", 1);
    data.put("maps", List.of(map, new TreeMap<>(map), new Hashtable<>(map), new ConcurrentHashMap<>(map),
        new LinkedHashMap<>(map), Collections.singletonMap("k", 1), new JobDataMap(map)));
    data.put("empty", List.of(Collections.emptyList(), Collections.emptyMap(), new HashSet<>()));
    data.put("enums", List.of(EnumSet.of(DayOfWeek.MONDAY), new EnumMap<>(Map.of(DayOfWeek.FRIDAY, true))));
    data.put("customer", new Customer());
    quartz.addJob(job("values").storeDurably().usingJobData(data).build(), false);

    List<Object> circle = new ArrayList<>();
    circle.add(circle);
    JobDataMap opaque = new JobDataMap(Map.of("secret", new Secret(), "circle", circle, "kept", "yes"));
    add(job("opaque").usingJobData(opaque).build(), trigger().withSchedule(cronSchedule("0 0 9 * * ?")));
  }

  static JobBuilder job(String name) {
    return JobBuilder.newJob(Work.class).withIdentity(name);
  }

  static TriggerBuilder<Trigger> trigger() {
    return TriggerBuilder.newTrigger().startAt(START);
  }

  static void add(String name, TriggerBuilder<?> trigger) throws Exception {
    add(job(name).build(), trigger);
  }

  static void add(JobDetail job, TriggerBuilder<?> trigger) throws Exception {
    quartz.scheduleJob(job, trigger.withIdentity(job.getKey().getName()).build());
    keys.add(new TriggerKey(job.getKey().getName()));
  }

  static List<String> nextTimes(Trigger trigger) throws Exception {
    Calendar calendar = trigger.getCalendarName() == null ? null : quartz.getCalendar(trigger.getCalendarName());
    List<Date> times = TriggerUtils.computeFireTimes((OperableTrigger) trigger, calendar, 20);
    return times.stream().map(time -> String.valueOf(time.getTime())).toList();
  }
}
