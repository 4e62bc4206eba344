import { useContext, useEffect, useRef } from 'preact/hooks';
import { useAll } from '../api/hooks';
import { typeOf } from '../api/openapi';
import { pretty } from '../ui/format';
import { type FieldProps, FormContext, useTyping } from './context';
import { Labelled } from './Labelled';

export function Text(field: FieldProps<string>) {
  const { schema, name, at, value, onChange } = field;
  const stored = useContext(FormContext).secretsSet.some((secret) => secret === name || `body.${secret}` === at);
  return (
    <Labelled field={field}>
      {(attributes) => (
        <input
          {...attributes}
          {...(schema.writeOnly ? { type: 'password', autocomplete: 'new-password' } : { autocomplete: 'off' })}
          required={field.required && !stored}
          placeholder={stored ? 'Stored. Type to replace it.' : schema.default?.toString()}
          spellcheck={false}
          value={value ?? ''}
          onInput={(event) => onChange(event.currentTarget.value || undefined)}
        />
      )}
    </Labelled>
  );
}

export function Prose(field: FieldProps<string>) {
  return (
    <Labelled field={field} look={field.at.endsWith('config.prompt') ? 'wide tall' : 'wide'}>
      {(attributes) => (
        <textarea
          {...attributes}
          dir="auto"
          value={field.value ?? ''}
          onInput={(event) => field.onChange(event.currentTarget.value || undefined)}
        />
      )}
    </Labelled>
  );
}

export function Numeric(field: FieldProps<number>) {
  const { schema } = field;
  const [text, type] = useTyping(field, (value) => String(value ?? ''));
  return (
    <Labelled field={field}>
      {(attributes) => (
        <input
          {...attributes}
          type="number"
          min={schema.minimum}
          max={schema.maximum}
          step={typeOf(schema) === 'integer' ? 1 : 'any'}
          placeholder={schema.default?.toString()}
          value={text}
          onInput={({ currentTarget: { value } }) => type(value, value ? Number(value) : undefined)}
        />
      )}
    </Labelled>
  );
}

export function Toggle(field: FieldProps<boolean>) {
  const usual = field.schema.default === true || /true by default/i.test(field.schema.description ?? '');
  return (
    <Labelled field={field} look="toggle">
      {(attributes) => (
        <input
          {...attributes}
          required={false}
          type="checkbox"
          checked={field.value ?? usual}
          onChange={(event) => field.onChange(event.currentTarget.checked)}
        />
      )}
    </Labelled>
  );
}

export function Choice({ unset = 'Default', ...field }: FieldProps<string> & { unset?: string }) {
  const options = new Set([...(field.schema.enum ?? []), ...(field.value ? [field.value] : [])]);
  return (
    <Labelled field={field}>
      {(attributes) => (
        <select {...attributes} value={field.value ?? ''} onChange={(event) => field.onChange(event.currentTarget.value || undefined)}>
          <option value="">{field.required ? 'Choose…' : unset}</option>
          {[...options].map((option) => (
            <option key={option} value={option}>
              {option}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

/** A choice among the resources of a kind. */
export function Picker({ kind, ...field }: FieldProps<string> & { kind: string }) {
  const { data, error } = useAll<{ id: string }>(`/v1/${kind}`);
  const description = error?.message ?? (data?.length === 0 ? `There are no ${kind} yet. Add one first.` : undefined);
  return <Choice {...field} unset="None" schema={{ description, enum: data?.map(({ id }) => id) }} />;
}

function parse(text: string): { value?: unknown; fault: string } {
  try {
    return { value: text.trim() ? JSON.parse(text) : undefined, fault: '' };
  } catch (error) {
    return { fault: (error as Error).message };
  }
}

/** Any JSON. Text that does not parse keeps the form from being sent. */
export function Json(field: FieldProps) {
  const [text, type] = useTyping(field, pretty);
  const area = useRef<HTMLTextAreaElement>(null);
  const { fault } = parse(text);
  useEffect(() => area.current?.setCustomValidity(fault), [fault]);
  function typed(next: string) {
    const parsed = parse(next);
    type(next, parsed.fault ? field.value : parsed.value);
  }
  return (
    <Labelled field={field} look="wide">
      {(attributes) => (
        <>
          <textarea
            {...attributes}
            ref={area}
            class="code"
            placeholder="JSON"
            spellcheck={false}
            value={text}
            onInput={(event) => typed(event.currentTarget.value)}
          />
          {fault && <p class="error">{fault}</p>}
        </>
      )}
    </Labelled>
  );
}
