import { createContext } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import type { Schema } from '../api/openapi';

/** What a form tells its fields: the API's messages by location, and which write-only fields hold a value. */
export const FormContext = createContext({ errors: new Map<string, string>(), secretsSet: [] as string[] });

export interface FieldProps<T = unknown> {
  name: string;
  /** Where the API locates its errors, such as body.config.tools[0].url. */
  at: string;
  schema: Schema;
  required?: boolean;
  value: T | undefined;
  onChange: (value: T | undefined) => void;
}

export const within = (location: string, at: string) => location === at || location.startsWith(`${at}.`) || location.startsWith(`${at}[`);

/** The API's messages about a field, and about its parts unless they show their own. */
export function useError(at: string, parts = true) {
  const errors = [...useContext(FormContext).errors];
  return errors
    .filter(([location]) => (parts ? within(location, at) : location === at))
    .map(([, message]) => message)
    .join('; ');
}

/** Keeps what is being typed, which may not be a value yet, until the value is changed from outside. */
export function useTyping<T, Typed>({ value, onChange }: FieldProps<T>, show: (value: T | undefined) => Typed) {
  const [, redraw] = useState<Typed>();
  const held = useRef<{ json: string; typed: Typed }>(undefined);
  const json = JSON.stringify(value);
  if (!held.current || held.current.json !== json) held.current = { json, typed: show(value) };
  function type(typed: Typed, next: T | undefined) {
    held.current = { json: JSON.stringify(next), typed };
    redraw(typed);
    onChange(next);
  }
  return [held.current.typed, type] as const;
}
