import type { Api } from '../api/types';

const spellings: Record<string, string> = {
  api: 'API',
  id: 'ID',
  ids: 'IDs',
  url: 'URL',
  sip: 'SIP',
  mcp: 'MCP',
  tls: 'TLS',
  srtp: 'SRTP',
  uri: 'URI',
  ip: 'IP',
  dtmf: 'DTMF',
  llm: 'language model',
  stt: 'speech recognition',
  tts: 'voice',
  ms: '(ms)',
  seconds: '(seconds)',
  builtin: 'built-in',
};

/** Turns a name of the API's, such as base_url, into words. */
export function words(name: string) {
  const text = name
    .split('_')
    .map((word) => (Object.hasOwn(spellings, word) ? spellings[word] : word))
    .join(' ');
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
export const when = (time?: string) => (time ? moment.format(new Date(time)) : undefined);

/** The time between two moments, or since the first, as m:ss. */
export function elapsed(from: string, to?: string) {
  const seconds = Math.max(0, Math.floor(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
}

export const pretty = (value: unknown) => JSON.stringify(value, null, 2) ?? '';

export function callTitle(call: Api['CallSummary']) {
  const unnumbered = { inbound: 'Withheld number', outbound: 'Outbound call', browser: 'Browser call', text: 'Text thread' };
  return (call.direction === 'outbound' ? call.to_number : call.from_number) ?? unnumbered[call.direction];
}

export const contactTitle = (contact: Api['Contact']) => contact.contact_key ?? contact.their_number ?? 'Stranger';
