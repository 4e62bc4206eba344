import { words } from '../ui/format';
import { type FieldProps, useTyping } from './context';
import { Group, Labelled } from './Labelled';

/** Some of a fixed set. None ticked is an empty list, which can differ from the default. */
export function Ticks(field: FieldProps<string[]>) {
  const ticked = field.value ?? [];
  const flip = (option: string) =>
    field.onChange(ticked.includes(option) ? ticked.filter((other) => other !== option) : [...ticked, option]);
  return (
    <Group field={field}>
      <div class="row">
        {field.schema.items?.enum?.map((option) => (
          <label key={option} class="tick">
            <input type="checkbox" checked={ticked.includes(option)} onChange={() => flip(option)} />
            {option}
          </label>
        ))}
      </div>
    </Group>
  );
}

export function Lines(field: FieldProps<string[]>) {
  const [text, type] = useTyping(field, (value) => value?.join('\n') ?? '');
  function typed(next: string) {
    const lines = next
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    type(next, lines.length ? lines : undefined);
  }
  return (
    <Labelled field={field}>
      {(attributes) => (
        <textarea
          {...attributes}
          placeholder="One on each line"
          spellcheck={false}
          value={text}
          onInput={(event) => typed(event.currentTarget.value)}
        />
      )}
    </Labelled>
  );
}

/** Names with a text each, such as variables and headers. */
export function Pairs(field: FieldProps<Record<string, string>>) {
  const [pairs, type] = useTyping(field, (value) => Object.entries(value ?? {}));
  const title = words(field.name);
  function change(next: [string, string][]) {
    const named = next.filter(([name]) => name);
    type(next, named.length ? Object.fromEntries(named) : undefined);
  }
  return (
    <Group field={field}>
      {pairs.map(([name, value], place) => (
        <div key={place} class="pair">
          <input
            aria-label={`${title}: name ${place + 1}`}
            placeholder="Name"
            required={Boolean(value)}
            value={name}
            onInput={(event) => change(pairs.with(place, [event.currentTarget.value, value]))}
          />
          <input
            aria-label={`${title}: value ${place + 1}`}
            placeholder="Value"
            value={value}
            onInput={(event) => change(pairs.with(place, [name, event.currentTarget.value]))}
          />
          <button type="button" class="quiet" aria-label={`Remove ${name || 'this row'}`} onClick={() => change(pairs.toSpliced(place, 1))}>
            ×
          </button>
        </div>
      ))}
      <button type="button" class="add" aria-label={`Add to ${title}`} onClick={() => change([...pairs, ['', '']])}>
        + Add
      </button>
    </Group>
  );
}
