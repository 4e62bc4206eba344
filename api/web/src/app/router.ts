import { useLayoutEffect } from 'preact/hooks';
import { confirm, type Question } from '../ui/Confirm';
import { createStore, useStore } from './store';

const address = createStore(location.hash);
const guards = new Set<Question>();

const unsaved: Question = { title: 'Discard your changes?', text: 'They have not been saved.', verb: 'Discard' };

/** Goes to an address without asking, and without adding to the history. */
export function replace(hash: string) {
  history.replaceState(null, '', hash);
  address.set(hash);
}

/** Asks whatever must be asked before the page is left. */
export async function mayLeave() {
  const [question] = guards;
  return !question || confirm(question);
}

export async function followAddress() {
  const wanted = location.hash;
  if (guards.size) history.replaceState(null, '', address.get());
  if (await mayLeave()) replace(wanted || '#/');
}

addEventListener('beforeunload', (event) => guards.size && event.preventDefault());

/** While active, leaving the page needs a yes. */
export function useLeaveGuard(active: boolean, question = unsaved) {
  useLayoutEffect(() => {
    if (!active) return;
    const own = { ...question };
    guards.add(own);
    return () => guards.delete(own);
  }, [active, question]);
}

function decode(segment: string) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** Reads an address such as #/calls/ID?status=ended. */
export function useRoute() {
  const [where = '', search] = useStore(address).split('?');
  const [section = '', id] = where.split('/').slice(1).map(decode);
  const query = new URLSearchParams(search);
  function setQuery(name: string, value: string) {
    const next = new URLSearchParams(address.get().split('?')[1]);
    if (value) next.set(name, value);
    else next.delete(name);
    replace(next.size ? `${where}?${next}` : where);
  }
  return { section, id, query, setQuery };
}
