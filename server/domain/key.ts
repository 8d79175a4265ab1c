export interface Key {
  group: string;
  name: string;
}

export const DEFAULT_GROUP = "DEFAULT";

/** A key as a string for maps. No key holds a NUL. */
export const keyId = (key: Key): string => `${key.group}\0${key.name}`;
export const keyText = (key: Key): string => `${key.group}/${key.name}`;
export const sameKey = (a: Key, b: Key): boolean => a.name === b.name && a.group === b.group;

/** The key of a trigger that was given none: a job's only trigger takes the job's key, and several take NAME-1, NAME-2… */
export function defaultTriggerKey(jobKey: Key, index: number, count: number): Key {
  return count === 1 ? jobKey : { group: jobKey.group, name: `${jobKey.name}-${index + 1}` };
}

/** The index for which `defaultTriggerKey` gives this key, if there is one. */
export function positionOfDefaultKey(key: Key | undefined, jobKey: Key): number | undefined {
  if (key?.group !== jobKey.group || !key.name.startsWith(jobKey.name)) return undefined;
  const suffix = /^(?:-([1-9]\d*))?$/.exec(key.name.slice(jobKey.name.length));
  return suffix ? Number(suffix[1] ?? 1) - 1 : undefined;
}
