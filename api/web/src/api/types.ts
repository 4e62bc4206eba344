import type { components } from './schemas';

export type Api = components['schemas'];
export type Page<T> = { items: T[]; next_cursor: string | null };
export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);
