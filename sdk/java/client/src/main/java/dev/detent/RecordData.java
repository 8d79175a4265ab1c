package dev.detent;

import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Converts between a record and a job's data, which has an entry for each component that is not null. A value whose
 * JSON is a string is stored as that string's text, and any other as its JSON. So the data reads well in the dashboard
 * and in other languages, and a trigger's data can override single components.
 */
final class RecordData {
  /** Reflection is slow to look up, so it is done once for each type. */
  private static final ClassValue<Shape> SHAPES = new ClassValue<>() {
    @Override
    protected Shape computeValue(Class<?> type) {
      var components = type.getRecordComponents();
      for (var component : components) component.getAccessor().setAccessible(true);
      try {
        var types = Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new);
        var constructor = type.getDeclaredConstructor(types);
        constructor.setAccessible(true);
        return new Shape(components, constructor);
      } catch (NoSuchMethodException impossible) {
        throw new AssertionError("every record has a canonical constructor", impossible);
      }
    }
  };

  private record Shape(RecordComponent[] components, Constructor<?> constructor) {}

  private RecordData() {}

  static Map<String, String> write(Record data, Json json) {
    var entries = new LinkedHashMap<String, String>();
    for (var component : SHAPES.get(data.getClass()).components) {
      try {
        Object value = component.getAccessor().invoke(data);
        String text = value == null || value instanceof String ? (String) value : textOf(json.write(value));
        if (text != null) entries.put(component.getName(), text);
      } catch (Exception error) {
        throw new IllegalArgumentException("cannot write " + nameOf(component) + " as data", error);
      }
    }
    return entries;
  }

  /** Ignores entries that have no component, so that code of an older version can read newer data. */
  static <T extends Record> T read(Map<String, String> entries, Class<T> type, Json json) {
    var shape = SHAPES.get(type);
    var values = Arrays.stream(shape.components).map(each -> valueOf(entries.get(each.getName()), each, json));
    try {
      return type.cast(shape.constructor.newInstance(values.toArray()));
    } catch (ReflectiveOperationException error) {
      var cause = error instanceof InvocationTargetException ? error.getCause() : error;
      throw new IllegalArgumentException("the data is not a valid " + type.getSimpleName(), cause);
    }
  }

  private static String textOf(String json) {
    if (json.equals("null")) return null;
    return json.startsWith("\"") ? JsonParser.parseString(json).getAsString() : json;
  }

  private static Object valueOf(String text, RecordComponent component, Json json) {
    if (text == null && component.getType().isPrimitive()) {
      throw new IllegalArgumentException("the data has no entry for " + nameOf(component));
    }
    if (text == null || component.getType() == String.class) return text;
    // Only the type can tell a list from text that looks like one, so the likelier reading goes first.
    String quoted = new JsonPrimitive(text).toString();
    boolean looksNested = text.stripLeading().startsWith("{") || text.stripLeading().startsWith("[");
    try {
      return json.read(looksNested ? text : quoted, component.getGenericType());
    } catch (Exception first) {
      try {
        return json.read(looksNested ? quoted : text, component.getGenericType());
      } catch (Exception second) {
        String type = component.getType().getSimpleName();
        throw new IllegalArgumentException("cannot read the entry for " + nameOf(component) + " as " + type, first);
      }
    }
  }

  private static String nameOf(RecordComponent component) {
    return component.getDeclaringRecord().getSimpleName() + "." + component.getName();
  }
}
