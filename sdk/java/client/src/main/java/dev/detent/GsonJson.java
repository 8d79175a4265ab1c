package dev.detent;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Map;
import java.util.function.Function;

/** The default JSON library, which gRPC brings along in any case. */
final class GsonJson implements Json {
  private final Gson gson;

  GsonJson() {
    Map<Class<?>, Function<String, ?>> parsers = Map.of(
        Instant.class, Instant::parse,
        Duration.class, Duration::parse,
        Period.class, Period::parse,
        YearMonth.class, YearMonth::parse,
        LocalDate.class, LocalDate::parse,
        LocalTime.class, LocalTime::parse,
        LocalDateTime.class, LocalDateTime::parse,
        OffsetDateTime.class, OffsetDateTime::parse,
        ZonedDateTime.class, ZonedDateTime::parse,
        ZoneId.class, ZoneId::of);
    var builder = new GsonBuilder().disableHtmlEscaping();
    JsonSerializer<Object> asText = (value, type, context) -> new JsonPrimitive(value.toString());
    parsers.forEach((time, parse) -> {
      JsonDeserializer<Object> fromText = (element, type, context) -> parse.apply(element.getAsString());
      builder.registerTypeHierarchyAdapter(time, asText).registerTypeHierarchyAdapter(time, fromText);
    });
    gson = builder.create();
  }

  @Override
  public String write(Object value) {
    return gson.toJson(value);
  }

  /** Gson reads an unknown constant of an enum as null, and any text but "true" as false. Neither may pass unseen. */
  @Override
  public Object read(String json, Type type) {
    Object value = gson.fromJson(json, type);
    if (value == null || value instanceof Boolean && !json.replace("\"", "").equalsIgnoreCase(value.toString())) {
      throw new IllegalArgumentException("there is no such value");
    }
    return value;
  }
}
