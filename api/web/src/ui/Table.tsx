import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { useGet } from '../api/hooks';
import { withQuery } from '../api/http';
import type { Page } from '../api/types';
import { Loaded } from './States';

export type Columns<T> = Record<string, (item: T, reload: () => void) => ComponentChildren>;

type Props<T> = { url: string; columns: Columns<T>; empty: ComponentChildren; everyMs?: number; version?: unknown };

/** One of the API's lists, a page at a time. It starts again when its url or version changes. */
export function Table<T>(props: Props<T>) {
  return <Pages key={`${props.url} ${props.version}`} {...props} />;
}

function Pages<T>({ url, columns, empty, everyMs }: Props<T>) {
  const [cursors, setCursors] = useState<string[]>([]);
  const page = useGet<Page<T>>(withQuery(url, { cursor: cursors.at(-1) }), everyMs);
  const next = page.data?.next_cursor;
  return (
    <>
      <Loaded from={page}>
        {({ items }) =>
          items.length === 0 ? (
            empty
          ) : (
            <div class="table">
              <table>
                <thead>
                  <tr>
                    {Object.keys(columns).map((name) => (
                      <th key={name} scope="col">
                        {name}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {items.map((item, place) => (
                    <tr key={(item as { id?: string }).id ?? place}>
                      {Object.entries(columns).map(([name, cell]) => (
                        <td key={name} data-label={name}>
                          {cell(item, page.reload)}
                        </td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
          )
        }
      </Loaded>
      {(next || cursors.length > 0) && (
        <nav class="row end" aria-label="Paging">
          <span class="muted">Page {cursors.length + 1}</span>
          <button type="button" aria-disabled={!cursors.length} onClick={() => setCursors(cursors.slice(0, -1))}>
            Previous
          </button>
          <button type="button" aria-disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
            Next
          </button>
        </nav>
      )}
    </>
  );
}
