import { type Schema, typeOf } from '../api/openapi';

/** The document lists properties by the alphabet. These are what a person looks for first. */
const leading = [
  'name',
  'enabled',
  'type',
  'scope',
  'provider',
  'model',
  'voice',
  'context',
  'method',
  'url',
  'description',
  'parameters',
  'agent_id',
  'trunk_id',
  'allowed_addresses',
  'address',
  'transport',
  'username',
];

/** The rest go from the smallest control to the largest, which keeps like with like. */
function size(schema: Schema): number {
  if (schema.$ref || schema.items?.$ref) return 5;
  return { string: 0, integer: 1, number: 1, array: 2, boolean: 3 }[typeOf(schema) ?? ''] ?? 4;
}

/** The names of the properties that can be set, in the order of a form. */
export function editable(schema: Schema) {
  const rank = ([name, property]: [string, Schema]) => (leading.includes(name) ? leading.indexOf(name) : leading.length + size(property));
  return Object.entries(schema.properties ?? {})
    .filter(([, property]) => !property.readOnly)
    .sort((a, b) => rank(a) - rank(b))
    .map(([name]) => name);
}

/** The three stages of an agent share a schema, but these fields mean something to only one. */
const stageOf: Record<string, string> = { voice: 'tts', context_window: 'llm' };

export function applies(name: string, at: string) {
  const stage = /\.(stt|llm|tts)\b/.exec(at)?.[1];
  return !stage || (stageOf[name] ?? stage) === stage;
}
