import { Button, Group, Text } from "@mantine/core";
import { useState } from "react";

/** Walks a list's pages. A change of filter goes back to the first. */
export function usePages(filter: unknown) {
  const identity = JSON.stringify(filter);
  const [walk, setWalk] = useState({ identity, tokens: [] as string[] });
  const tokens = walk.identity === identity ? walk.tokens : [];
  const turn = (tokens: string[]) => setWalk({ identity, tokens });

  /** The buttons under a page; nothing when the list has only one. */
  const pager = (next: string) =>
    next || tokens.length > 0 ? (
      <Group className="pager" gap="xs" justify="end">
        <Text size="xs" c="dimmed">
          Page {tokens.length + 1}
        </Text>
        <Button size="xs" variant="default" disabled={tokens.length === 0} onClick={() => turn(tokens.slice(0, -1))}>
          Previous
        </Button>
        <Button size="xs" variant="default" disabled={!next} onClick={() => turn([...tokens, next])}>
          Next
        </Button>
      </Group>
    ) : undefined;
  return { pageToken: tokens.at(-1) ?? "", pager };
}
