import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { nameOf, resolve, type Schema, typeOf, useOpenApi } from '../../api/openapi';

/** Draws its content only while open, since schemas are many and may hold themselves. */
export function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

const spell = (schema: Schema): string =>
  schema.items ? `list of ${spell(schema.items)}` : (nameOf(schema) ?? schema.enum?.join(' | ') ?? typeOf(schema) ?? 'any JSON');

export function Shape({ schema }: { schema?: Schema }) {
  const { properties = {}, required } = resolve(useOpenApi(), schema);
  return (
    <>
      {Object.entries(properties).map(([name, property]) => (
        <Property key={name} name={name} schema={property} required={required?.includes(name)} />
      ))}
    </>
  );
}

export function Property({ name, schema, required, note }: { name: string; schema: Schema; required?: boolean; note?: string }) {
  const inner = schema.items ?? schema;
  const notes = [
    spell(schema),
    note,
    required && 'required',
    schema.readOnly && 'read only',
    schema.writeOnly && 'write only',
    schema.default !== undefined && `${schema.default} by default`,
  ];
  return (
    <div class="property">
      <code>{name}</code> <span class="help">{notes.filter(Boolean).join(' · ')}</span>
      {schema.description && <p>{schema.description}</p>}
      {inner.$ref && (
        <Fold summary="Its fields">
          <Shape schema={inner} />
        </Fold>
      )}
    </div>
  );
}
