package dev.detent;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Where one server is.
 *
 * @param target "host:port"
 * @param scheme in lower case, or empty if none was given
 */
record Address(String target, String scheme) {
  private static final int DEFAULT_PORT = 7420;
  private static final Pattern FORM = Pattern.compile(
      "(?:(https?|grpcs?)://)?([\\w.-]+|\\[[0-9a-f:.]+])(?::(\\d{1,5}))?/?", Pattern.CASE_INSENSITIVE);

  /** Reads addresses that commas or spaces separate. Each is "host", "host:port" or an http(s) URL. */
  static List<Address> parseAll(String list) {
    var addresses = Arrays.stream(list.split("[\\s,]+")).filter(text -> !text.isEmpty()).map(Address::parse).toList();
    if (addresses.isEmpty()) throw new IllegalArgumentException("give at least one server");
    return addresses;
  }

  boolean asksForTls() {
    return scheme.endsWith("s");
  }

  boolean asksForCleartext() {
    return !scheme.isEmpty() && !asksForTls();
  }

  private static Address parse(String text) {
    var parts = FORM.matcher(text);
    if (!parts.matches() || parts.group(3) != null && Integer.parseInt(parts.group(3)) > 65_535) {
      String shown = text.replaceFirst("[^/]*@", "");
      throw new IllegalArgumentException("server \"" + shown + "\" is not host:port or an http(s) URL without a path");
    }
    String scheme = parts.group(1) == null ? "" : parts.group(1).toLowerCase(Locale.ROOT);
    int usualPort = scheme.isEmpty() ? DEFAULT_PORT : scheme.endsWith("s") ? 443 : 80;
    return new Address(parts.group(2) + ":" + (parts.group(3) == null ? usualPort : parts.group(3)), scheme);
  }
}
