import { forgetKey, session } from './session';
import type { Api, Page } from './types';

/** An RFC 9457 problem. Its status is 0 when the node could not be reached. */
export class Problem extends Error {
  /** Messages by location, such as body.config.tools[0].url. */
  readonly fields = new Map<string, string>();

  constructor(
    readonly status: number,
    body: Api['ErrorModel'],
  ) {
    super(body.detail || body.title || `The node answered ${status}.`);
    for (const { location = '', message = '' } of body.errors ?? []) this.fields.set(location, message);
  }
}

/** A template tag that keeps each value within its own segment of a path. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]) => String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(url: string, query: Record<string, string | null | undefined>) {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length ? `${url}${url.includes('?') ? '&' : '?'}${new URLSearchParams(given)}` : url;
}

type Options = { signal?: AbortSignal; key?: string | null };

async function send(method: string, url: string, body: unknown, { signal, key = session.get().key }: Options) {
  const headers = new Headers({ 'Content-Type': 'application/json' });
  if (key) headers.set('Authorization', `Bearer ${key}`);
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Problem(0, { detail: 'The node cannot be reached. Check that it is running.' });
  });
  if (response.ok) return response;
  if (response.status === 401 && key && key === session.get().key) forgetKey('Your key has expired or was revoked. Sign in again.');
  throw new Problem(response.status, await response.json().catch(() => ({})));
}

export async function request<T = void>(method: string, url: string, body?: unknown, options: Options = {}): Promise<T> {
  const response = await send(method, url, body, options);
  return response.status === 204 ? (undefined as T) : response.json();
}

export const get = <T>(url: string) => request<T>('GET', url);

export const getBlob = async (url: string) => (await send('GET', url, undefined, {})).blob();

/** Gets every page of a list. */
export async function getAll<T>(url: string, cursor?: string): Promise<T[]> {
  const page = await get<Page<T>>(withQuery(url, { limit: '1000', cursor }));
  return page.next_cursor ? [...page.items, ...(await getAll<T>(url, page.next_cursor))] : page.items;
}

type Named<Events> = { [Name in keyof Events]: { name: Name; data: Events[Name] } }[keyof Events];

/** Reads server-sent events. EventSource cannot, because it sends no Authorization header. */
export async function* events<Events>(method: string, url: string, body: unknown, signal: AbortSignal): AsyncGenerator<Named<Events>> {
  const reader = (await send(method, url, body, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const blocks = (rest + chunk.value).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (!json) continue;
      const data = JSON.parse(json);
      if (name === 'error') throw new Problem(data.status, data);
      yield { name, data } as Named<Events>;
    }
  }
}
