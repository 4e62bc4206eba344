import type { FunctionComponent } from 'preact';
import { resolve, type Schema, typeOf, useOpenApi } from '../api/openapi';
import { type Fields, isFields } from '../api/types';
import { words } from '../ui/format';
import { Lines, Pairs, Ticks } from './collections';
import type { FieldProps } from './context';
import { Group } from './Labelled';
import { applies, editable } from './order';
import { Choice, Json, Numeric, Picker, Prose, Text, Toggle } from './scalars';

const pickers: Record<string, string> = { provider: 'providers', agent_id: 'agents', trunk_id: 'trunks' };
const prose = /^(prompt|greeting|description|.*_message)$/;

/** Picks the control for a schema. One that fits no other is edited as JSON, so every field can be set. */
function controlFor(name: string, schema: Schema, items: Schema) {
  switch (typeOf(schema)) {
    case 'string':
      return schema.enum ? Choice : prose.test(name) ? Prose : Text;
    case 'integer':
    case 'number':
      return Numeric;
    case 'boolean':
      return Toggle;
    case 'array':
      if (items.properties) return List;
      return items.enum ? Ticks : typeOf(items) === 'string' ? Lines : Json;
    case 'object':
      if (schema.properties) return Nested;
      return typeof schema.additionalProperties === 'object' && typeOf(schema.additionalProperties) === 'string' ? Pairs : Json;
    default:
      return Json;
  }
}

function Field(field: FieldProps) {
  const api = useOpenApi();
  const schema = resolve(api, field.schema);
  const items = resolve(api, schema.items);
  const kind = pickers[field.name];
  if (kind && typeOf(schema) === 'string') return <Picker {...(field as FieldProps<string>)} kind={kind} />;
  const Control = controlFor(field.name, schema, items) as FunctionComponent<FieldProps>;
  return <Control {...field} value={field.value ?? undefined} schema={{ ...schema, items }} />;
}

type PropertiesProps = { schema: Schema; at?: string; only?: string[]; value: Fields | undefined; onChange: (value: Fields) => void };

/** An object's fields. A change touches one property and copies the rest, known to the schema or not. */
export function Properties({ schema, at = 'body', only = editable(schema), value, onChange }: PropertiesProps) {
  function change(name: string, next: unknown) {
    const changed = { ...value, [name]: next };
    if (next === undefined) delete changed[name];
    onChange(changed);
  }
  return (
    <div class="fields">
      {only.map(
        (name) =>
          schema.properties?.[name] &&
          (value?.[name] !== undefined || applies(name, at)) && (
            <Field
              key={name}
              name={name}
              at={`${at}.${name}`}
              schema={schema.properties[name]}
              required={value && schema.required?.includes(name)}
              value={value?.[name]}
              onChange={(next) => change(name, next)}
            />
          ),
      )}
    </div>
  );
}

/** An object within another. An optional one is left out when nothing in it is set. */
function Nested(field: FieldProps<Fields>) {
  return (
    <Group field={field} nested>
      <Properties
        schema={field.schema}
        at={field.at}
        value={field.value}
        onChange={(next) => field.onChange(field.required || Object.keys(next).length ? next : undefined)}
      />
    </Group>
  );
}

function List(field: FieldProps<Fields[]>) {
  const items = field.value ?? [];
  const title = words(field.name);
  return (
    <Group field={field} nested>
      {items.map((item, place) => (
        <details
          key={place}
          class="item"
          ref={(details) => {
            if (details && isFields(item) && !Object.keys(item).length) details.open = true;
          }}
        >
          <summary>{String(item.name ?? item.provider ?? item.url ?? `Item ${place + 1}`)}</summary>
          <Properties
            schema={field.schema.items ?? {}}
            at={`${field.at}[${place}]`}
            value={item}
            onChange={(next) => field.onChange(items.with(place, next))}
          />
          <button type="button" class="danger" onClick={() => field.onChange(items.length > 1 ? items.toSpliced(place, 1) : undefined)}>
            Remove
          </button>
        </details>
      ))}
      <button type="button" class="add" aria-label={`Add to ${title}`} onClick={() => field.onChange([...items, {}])}>
        + Add
      </button>
    </Group>
  );
}
