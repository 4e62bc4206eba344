import { diffWordsWithSpace } from 'diff';
import { isFields } from '../../api/types';

/** Each value that holds no other, as text, by its path. */
function leaves(value: unknown, at = ''): [string, string][] {
  if (Array.isArray(value) && value.length) return value.flatMap((item, place) => leaves(item, `${at}[${place}]`));
  if (isFields(value) && Object.keys(value).length)
    return Object.entries(value).flatMap(([name, part]) => leaves(part, at ? `${at}.${name}` : name));
  return value === undefined ? [] : [[at, typeof value === 'string' ? value : JSON.stringify(value)]];
}

/** Texts with little in common are slow to compare, and clearer shown whole. */
const compare = (before: string, after: string) =>
  diffWordsWithSpace(before, after, { maxEditLength: 1000 }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];

export function Differences({ from, to }: { from: object; to: object }) {
  const [before, after] = [new Map(leaves(from)), new Map(leaves(to))];
  const changed = [...new Set([...after.keys(), ...before.keys()])].filter((at) => before.get(at) !== after.get(at));
  return (
    <>
      {!changed.length && <p class="muted">They are the same.</p>}
      {changed.map((at) => (
        <div key={at}>
          <code>{at}</code>
          <pre>
            {compare(before.get(at) ?? '', after.get(at) ?? '').map(({ value, added, removed }, place) =>
              added ? <ins key={place}>{value}</ins> : removed ? <del key={place}>{value}</del> : value,
            )}
          </pre>
        </div>
      ))}
    </>
  );
}
