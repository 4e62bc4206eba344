import { createStore } from '../app/store';

const item = 'offhook.key';

/** The API key in use, and why there is none. */
export const session = createStore<{ key: string | null; notice?: string }>({
  key: sessionStorage.getItem(item) ?? localStorage.getItem(item),
});

/** A link's key expires, so every tab may share it. A typed key may not, so it lasts only as long as its tab. */
export function keepKey(key: string, source: 'link' | 'typed') {
  sessionStorage.removeItem(item);
  (source === 'link' ? localStorage : sessionStorage).setItem(item, key);
  session.set({ key });
}

export const keyIsFromLink = () => session.get().key === localStorage.getItem(item);

export function forgetKey(notice?: string) {
  if (keyIsFromLink()) localStorage.removeItem(item);
  sessionStorage.removeItem(item);
  session.set({ key: null, notice });
}
