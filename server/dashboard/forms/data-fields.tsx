import { Button, CloseButton, Textarea, TextInput } from "@mantine/core";

/** One row of the form. `id` only keeps a row's boxes apart from the others' while rows come and go. */
export interface Entry {
  id: number;
  name: string;
  value: string;
}

export const entriesOf = (data: Record<string, string>): Entry[] =>
  Object.entries(data).map(([name, value], id) => ({ id, name, value }));

function problemOf(entry: Entry, entries: Entry[]): string | undefined {
  if (!entry.name) return entry.value ? "A value needs a name." : undefined;
  return entries.find(({ name }) => name === entry.name) === entry ? undefined : "This name is used twice.";
}

/** Undefined while a row has a problem. Empty rows are left out. */
export function dataOf(entries: Entry[]): Record<string, string> | undefined {
  if (entries.some((entry) => problemOf(entry, entries))) return undefined;
  return Object.fromEntries(entries.filter(({ name }) => name).map(({ name, value }) => [name, value]));
}

/** A job's data is text by name, so it is edited as that, with no quoting to get wrong. */
export function DataFields({ entries, onChange }: { entries: Entry[]; onChange: (entries: Entry[]) => void }) {
  const change = (entry: Entry, fields: Partial<Entry>) =>
    onChange(entries.map((each) => (each === entry ? { ...entry, ...fields } : each)));
  const add = () => onChange([...entries, { id: (entries.at(-1)?.id ?? -1) + 1, name: "", value: "" }]);
  return (
    <div className="entries">
      {entries.map((entry, index) => (
        <div key={entry.id}>
          <TextInput
            aria-label={`Name of entry ${index + 1}`}
            placeholder="Name"
            classNames={{ input: "mono" }}
            spellCheck={false}
            autoFocus={!entry.name && !entry.value}
            value={entry.name}
            error={problemOf(entry, entries)}
            onChange={({ target }) => change(entry, { name: target.value })}
          />
          <Textarea
            aria-label={`Value of entry ${index + 1}`}
            placeholder="Value"
            classNames={{ input: "mono" }}
            spellCheck={false}
            rows={Math.min(8, entry.value.split("\n").length)}
            data-autofocus={index === 0 || undefined}
            value={entry.value}
            onChange={({ target }) => change(entry, { value: target.value })}
          />
          <CloseButton
            aria-label={`Remove entry ${index + 1}`}
            onClick={() => onChange(entries.filter((each) => each !== entry))}
          />
        </div>
      ))}
      <Button size="xs" variant="default" onClick={add}>
        Add a data entry
      </Button>
    </div>
  );
}
