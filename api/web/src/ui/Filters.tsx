import { useEffect, useRef } from 'preact/hooks';
import { useRoute } from '../app/router';
import { words } from './format';

/** A search box whose text is kept in the address, once typing pauses. */
export function Search({ name, label, hint }: { name: string; label: string; hint?: string }) {
  const { query, setQuery } = useRoute();
  const timer = useRef<number>(undefined);
  const input = useRef<HTMLInputElement>(null);
  const value = query.get(name) ?? '';
  useEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function typed() {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setQuery(name, input.current?.value.trim() ?? ''), 250);
  }
  return (
    <label class="field search">
      {label}
      <input ref={input} type="search" placeholder={hint} onInput={typed} />
    </label>
  );
}

/** A choice that is kept in the address. */
export function Filter({ name, options, spell = words }: { name: string; options: string[]; spell?: (option: string) => string }) {
  const { query, setQuery } = useRoute();
  return (
    <label class="field">
      {words(name.replace(/_id$/, ''))}
      <select value={query.get(name) ?? ''} onChange={(event) => setQuery(name, event.currentTarget.value)}>
        <option value="">Any</option>
        {options.map((option) => (
          <option key={option} value={option}>
            {spell(option)}
          </option>
        ))}
      </select>
    </label>
  );
}
