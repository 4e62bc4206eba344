import type { ComponentChildren } from 'preact';
import { words } from '../ui/format';
import { type FieldProps, useError } from './context';

type Described = Pick<FieldProps, 'name' | 'at' | 'schema' | 'required'>;
type Attributes = { id: string; required?: boolean; 'aria-invalid': boolean; 'aria-describedby': string };

const label = (name: string) => words(name.replace(/^(agent|trunk)_id$/, '$1'));

/** One control with its label, its help and its error. */
export function Labelled({
  field,
  look = '',
  children,
}: {
  field: Described;
  look?: string;
  children: (attributes: Attributes) => ComponentChildren;
}) {
  const { at, name, required, schema } = field;
  const error = useError(at);
  return (
    <div class={`field ${look}`}>
      <label for={at}>
        {label(name)} {required && <span class="muted">required</span>}
      </label>
      {children({ id: at, required, 'aria-invalid': Boolean(error), 'aria-describedby': `${at}-help` })}
      <div id={`${at}-help`} class="help">
        {error && <p class="error">{error}</p>}
        {schema.description}
      </div>
    </div>
  );
}

/** Several controls under one name. With nested, they show their own errors. */
export function Group({ field, nested, children }: { field: Described; nested?: boolean; children: ComponentChildren }) {
  const error = useError(field.at, !nested);
  const help = field.schema.description;
  return (
    <fieldset id={field.at} class={nested ? 'wide nested' : 'wide'}>
      <legend>{label(field.name)}</legend>
      {help && help.toLowerCase().replace(/^the |\.$/g, '') !== label(field.name).toLowerCase() && <p class="help">{help}</p>}
      {error && (
        <p class="error" tabIndex={-1}>
          {error}
        </p>
      )}
      {children}
    </fieldset>
  );
}
