package dev.detent;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecordDataTest {
  private record Line(String item, Duration age) {}

  private record Order(long id, String note, Instant due, BigDecimal price, ZoneId zone, List<Line> lines) {}

  private record Choice(int count, Boolean urgent, DayOfWeek day) {}

  @Test
  void eachComponentIsAnEntryThatPeopleCanRead() {
    var lines = List.of(new Line("<tea>", Duration.ofMinutes(5)));
    var order = new Order(Long.MAX_VALUE, null, Instant.EPOCH, new BigDecimal("1.50"), ZoneId.of("Asia/Seoul"), lines);
    var entries = Map.of(
        "id", "9223372036854775807",
        "due", "1970-01-01T00:00:00Z",
        "price", "1.50",
        "zone", "Asia/Seoul",
        "lines", "[{\"item\":\"<tea>\",\"age\":\"PT5M\"}]");
    assertEquals(entries, RecordData.write(order, Json.DEFAULT));
    assertEquals(order, RecordData.read(entries, Order.class, Json.DEFAULT));
  }

  @Test
  void textStaysTextWhateverItLooksLike() {
    var parts = List.of("[", "]", "{", "}", "\"", "\\", "null", "true", "007", " ", "\n", "🌍", ":", ",", "\u0000");
    var random = new Random(1);
    for (int round = 0; round < 500; round++) {
      String text = String.join("", random.ints(random.nextInt(5), 0, parts.size()).mapToObj(parts::get).toList());
      var order = new Order(random.nextLong(), text, null, null, null, List.of(new Line(text, null)));
      var entries = RecordData.write(order, Json.DEFAULT);
      assertEquals(text, entries.get("note"));
      assertEquals(order, RecordData.read(entries, Order.class, Json.DEFAULT));
    }
  }

  @Test
  void entriesWithNoComponentAreIgnored() {
    var entries = Map.of("count", " 3 ", "urgent", "True", "newer", "x");
    assertEquals(new Choice(3, true, null), RecordData.read(entries, Choice.class, Json.DEFAULT));
  }

  @ParameterizedTest
  @CsvSource({"1.5, true, FRIDAY, count", "12 apples, true, FRIDAY, count", "'', true, FRIDAY, count",
    "99999999999, true, FRIDAY, count", "1, yes, FRIDAY, urgent", "1, true, Freitag, day"})
  void anEntryThatDoesNotFitIsNamed(String count, String urgent, String day, String culprit) {
    var entries = Map.of("count", count, "urgent", urgent, "day", day);
    var error =
        assertThrows(IllegalArgumentException.class, () -> RecordData.read(entries, Choice.class, Json.DEFAULT));
    assertTrue(error.getMessage().contains("Choice." + culprit), error.getMessage());
  }

  @Test
  void aPrimitiveNeedsAnEntry() {
    var error =
        assertThrows(IllegalArgumentException.class, () -> RecordData.read(Map.of(), Choice.class, Json.DEFAULT));
    assertEquals("the data has no entry for Choice.count", error.getMessage());
  }
}
