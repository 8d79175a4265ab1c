import type { DescMessage } from "@bufbuild/protobuf";
import { Button, Group, Table, Text, VisuallyHidden } from "@mantine/core";
import type { ReactNode } from "react";
import { useHeldRows } from "../lib/use-held-rows.ts";
import { type ListingOptions, useListing } from "../lib/use-listing.ts";
import type { Pages } from "../lib/use-pages.ts";
import { Empty, Loaded } from "./states.tsx";

interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Replaces the title on screen. */
  head?: ReactNode;
  /** A "name" keeps its width whatever its neighbours hold, and a "text" takes the width that is left. */
  kind?: "name" | "text" | "number" | "actions" | "tight" | "lane";
}

interface ListProps<Row> {
  keyOf: (row: Row) => string;
  columns: (Column<Row> | false)[];
  empty: ReactNode;
}

/** When a row that has the focus goes, the focus moves to its neighbour, and not to that neighbour's button. */
function passFocusOn(row: HTMLTableRowElement) {
  return () => {
    if (!row.contains(document.activeElement)) return;
    const heirs = [row.nextElementSibling, row.previousElementSibling, row.closest(".panel")];
    queueMicrotask(() => (heirs.find((heir) => heir?.isConnected) as HTMLElement | undefined)?.focus());
  };
}

export function List<Row>({ rows: latest, keyOf, columns, empty }: ListProps<Row> & { rows: Row[] }) {
  const shown = columns.filter((column) => column !== false);
  const { rows, isBehind, pointing } = useHeldRows(latest, keyOf);
  if (rows.length === 0) return empty;
  return (
    <div className="list">
      <Table highlightOnHover horizontalSpacing="sm" verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ title, head = title, kind }) => (
              <Table.Th key={title} className={kind}>
                {kind === "actions" ? <VisuallyHidden>{title}</VisuallyHidden> : head}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody {...(shown.some(({ kind }) => kind === "actions") && pointing)}>
          {rows.map((row) => (
            <Table.Tr key={keyOf(row)} ref={passFocusOn} tabIndex={-1}>
              {shown.map(({ title, cell, kind }) => (
                <Table.Td key={title} className={kind} data-title={title}>
                  {cell(row)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {isBehind && (
        <small className="held-note">The rows stand still while you point at them. Move away for the latest.</small>
      )}
    </div>
  );
}

/** The buttons under a page; nothing when the list has only one. `isShort` says that a search stopped early. */
export function Pager({ pages, next, isShort = false }: { pages: Pages; next: string; isShort?: boolean }) {
  if (!next && pages.number === 1) return null;
  // A disabled button would lose the keyboard's focus.
  const button = (label: string, turn: false | (() => void)) => (
    <Button
      size="xs"
      variant="default"
      aria-disabled={!turn}
      data-disabled={!turn || undefined}
      onClick={turn || undefined}
    >
      {label}
    </Button>
  );
  return (
    <Group className="pager" gap="xs" justify="end">
      <Text size="xs" c="dimmed">
        Page {pages.number}
      </Text>
      {button("Previous", pages.number > 1 && pages.back)}
      {button(isShort && next ? "Search further" : "Next", next !== "" && (() => pages.forward(next)))}
    </Group>
  );
}

/** A listing of the API, a page at a time. */
export function PagedList<Input extends DescMessage, Output extends DescMessage, Row>({
  keyOf,
  columns,
  empty,
  ...listing
}: ListProps<Row> & ListingOptions<Input, Output, Row>) {
  const { query, pages } = useListing(listing);
  const isOld = query.isPlaceholderData;
  const searching = <Empty title="The search goes on">No match so far, and there are more rows to look through.</Empty>;
  const ended = pages.number === 1 ? empty : <Empty title="There are no more" />;
  return (
    <Loaded query={query}>
      {({ rows, nextPageToken }) => (
        <div aria-busy={isOld}>
          <List rows={rows} keyOf={keyOf} columns={columns} empty={nextPageToken ? searching : ended} />
          <Pager
            pages={pages}
            next={nextPageToken === pages.token ? "" : nextPageToken}
            isShort={rows.length < listing.pageSize}
          />
        </div>
      )}
    </Loaded>
  );
}
