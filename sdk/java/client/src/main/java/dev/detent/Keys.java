package dev.detent;

import dev.detent.v1.Key;

/** Makes the keys that name jobs and triggers. */
public final class Keys {
  private Keys() {}

  /** A key in the group "DEFAULT". */
  public static Key key(String name) {
    return key("", name);
  }

  /** The group comes first, which is the reverse of Quartz's {@code jobKey(name, group)}. */
  public static Key key(String group, String name) {
    return Key.newBuilder().setGroup(group).setName(name).build();
  }
}
